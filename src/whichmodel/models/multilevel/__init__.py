"""Group terms and smooths: normal coefficients with estimated variances. See docs/methods/multilevel.md."""
