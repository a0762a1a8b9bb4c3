"""Compiled loops. They are imported where they are called, since Numba takes a while to load."""
