"""What a model adds to its draws, whichever library it is from."""
