"""The built-in models: families, priors, maximum likelihood and posteriors."""
