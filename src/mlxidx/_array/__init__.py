"""The array classes and their views."""
