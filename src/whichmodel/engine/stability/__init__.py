"""The pieces of work in a stability analysis."""
