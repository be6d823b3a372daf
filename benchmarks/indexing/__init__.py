"""Check mlxidx's indexing against NumPy and time it beside its peers: `python -m benchmarks.indexing --help`."""
