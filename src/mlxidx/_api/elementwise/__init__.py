"""The standard's elementwise functions."""
