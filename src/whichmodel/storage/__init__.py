"""Results in files: a zip of JSON and arrays, which runs no code when it is opened."""
