"""Pickling. A pickle names only `mlxidx._load_array`, and every later release must load it.

Format 1 is the arguments (1, dtype name, shape, row-major little-endian bytes).
"""

from typing import Any, Final

import mlx.core as mx
import numpy as np

from mlxidx._array.array import Array, wrap
from mlxidx._array.complex128 import Complex128Array, from_host, to_host
from mlxidx._array.scalars import as_mutable
from mlxidx._base import dtypes
from mlxidx._base.axes import Shape
from mlxidx._base.convert import from_numpy, to_numpy
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.threads import adopt_thread

FORMAT: Final = 1


def _load_array(version: int, *fields: Any) -> Array | Complex128Array:
    if version != FORMAT:
        raise ValueError(f"this array was pickled in format {version}; this mlxidx reads up to format {FORMAT}")
    adopt_thread()
    name: str
    shape: Shape
    name, shape, data = fields
    stored = np.dtype("uint16" if name == "bfloat16" else name)
    values = np.frombuffer(data, stored.newbyteorder("<")).astype(stored).reshape(shape)
    return as_mutable(
        wrap(with_cpu_fallback(mx.view, from_numpy(values), mx.bfloat16)) if name == "bfloat16" else from_host(values)
    )


_load_array.__module__ = "mlxidx"


def reduce(x: mx.array | Complex128Array) -> tuple[Any, ...]:
    """The `__reduce__` of both array classes."""
    if isinstance(x, Complex128Array):
        values = to_host(x)
    else:
        values = to_numpy(with_cpu_fallback(mx.view, unwrap(x), mx.uint16) if x.dtype == mx.bfloat16 else x)  # Waits.
    data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return _load_array, (FORMAT, dtypes.name_of(x.dtype), x.shape, data)
