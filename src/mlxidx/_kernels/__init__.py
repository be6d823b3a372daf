"""Kernel dialects, launch and sources. Everything here takes and returns plain `mx.array`."""
