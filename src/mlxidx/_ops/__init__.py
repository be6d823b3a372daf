"""Arithmetic where MLX differs from the standard, on plain `mx.array`."""
