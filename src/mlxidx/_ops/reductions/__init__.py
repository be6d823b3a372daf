"""Sums, products, means and variances."""
