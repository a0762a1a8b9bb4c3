"""From any models, and their weights, to a table of predictions for new rows."""
