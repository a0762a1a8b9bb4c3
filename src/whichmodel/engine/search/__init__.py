"""Finding the candidates: among the subsets of a formula's terms, or from a response alone."""
