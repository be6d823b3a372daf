"""NumPy's own tests, with mlxidx standing for NumPy."""
