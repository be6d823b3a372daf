"""Elementwise arithmetic and comparison."""
