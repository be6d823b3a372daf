"""Whole programs on mlxidx, plain MLX and PyTorch: `python -m benchmarks.programs --help`."""
