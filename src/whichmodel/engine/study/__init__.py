"""The pieces of work in a study."""
