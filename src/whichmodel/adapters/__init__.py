"""Other libraries' models, as candidates. A new adapter is a file here and a line in `registry.py`."""
