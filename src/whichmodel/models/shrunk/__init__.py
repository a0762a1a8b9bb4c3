"""Regressions on many blocks of columns, each shrunk by its own variance. A search averages them."""
