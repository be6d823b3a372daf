"""Products, decompositions and norms."""
