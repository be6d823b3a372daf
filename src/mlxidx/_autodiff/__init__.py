"""Derivative and vmap rules for functions that MLX cannot see into."""
