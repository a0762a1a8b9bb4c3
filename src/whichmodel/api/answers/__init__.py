"""What fresh and saved comparisons share."""
