"""The algebra of regressions whose many coefficients fall into groups."""
