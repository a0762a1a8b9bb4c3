"""The evidence of a built-in model, under priors that are calibrated for Bayes factors."""
