"""Random programs that run on mlxidx and on NumPy side by side."""
