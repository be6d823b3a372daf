"""The part of `numpy.lib` that other libraries look for in a namespace."""

from mlxidx.lib import stride_tricks

__all__ = ["stride_tricks"]
