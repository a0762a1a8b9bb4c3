"""Group terms and smooths: normal coefficients whose variances are estimated. See docs/methods/multilevel.md."""
