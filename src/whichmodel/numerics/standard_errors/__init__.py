"""The covariance of estimates with its degrees of freedom: by a model, by clusters, or along time."""
