"""What is reported of a chosen model: its estimates, and tests against the models nested in it."""
