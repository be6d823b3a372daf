"""The public functions: one file per chapter of the standard, and NumPy's indexing routines."""
