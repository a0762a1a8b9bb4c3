"""Results that are saved, and opened again."""
