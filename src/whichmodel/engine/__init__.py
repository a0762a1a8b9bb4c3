"""From a `Problem` to a `Record`: rows, folds, fits and workers."""
