"""The one change that mlxidx makes to MLX.

In MLX 0.32.5 `mx.Dtype` raises on `== None`, on pickling and on deep copies. Each of those raised
before, so no working program is altered.
"""

import pkgutil
from typing import Any

import mlx.core as mx


def _equal(self: mx.Dtype, other: object) -> bool:
    # The hash of a dtype is its number in MLX's enumeration.
    return hash(self) == hash(other) if type(other) is mx.Dtype else NotImplemented


def _reduce(self: mx.Dtype) -> tuple[Any, ...]:
    name = str(self).rpartition(".")[2]
    return pkgutil.resolve_name, (f"mlx.core:{'bool_' if name == 'bool' else name}",)


def apply() -> None:
    """Make comparison with None, pickling and copying of `mx.Dtype` work."""
    for name, method in ("__eq__", _equal), ("__reduce__", _reduce):
        setattr(mx.Dtype, name, method)
