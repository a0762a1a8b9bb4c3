"""Results of statsmodels: refitted where that is provably the same model, and else ranked as they are."""
