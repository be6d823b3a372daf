"""Bounds, keys, gather, scatter and compaction, on plain `mx.array`."""
