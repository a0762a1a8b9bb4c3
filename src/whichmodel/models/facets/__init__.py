"""The facets of a built-in model's fit, a file for each."""
