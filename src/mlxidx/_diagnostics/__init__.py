"""What `python -m mlxidx` reports: checks against NumPy, and timings beside plain MLX."""
