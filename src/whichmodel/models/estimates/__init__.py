"""A built-in model's estimates, with their errors, intervals and ratios."""
