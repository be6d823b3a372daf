"""Sorting, selection, sums by segment and float64 beside the peers: `python -m benchmarks.ordering`."""
