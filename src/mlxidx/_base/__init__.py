"""Dtypes, promotion, axes, the device and conversion, on plain `mx.array`."""
