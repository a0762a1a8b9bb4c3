"""The routes to a score. Each file has `assess(fit, setting)`, and its columns in `core/quantities.py`."""
