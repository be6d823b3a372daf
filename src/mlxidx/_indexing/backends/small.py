"""Short cuts for a few indices on the first axis, where the cost of the call is the whole cost.

They read the indices on the host and then use one operation of MLX's, whose derivative rules are
incomplete. So each returns None, having done nothing, under a transform and for any case but the plainest.
"""

from typing import Final

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.axes import MAX_EXTENT
from mlxidx._indexing.bounds import plain_values
from mlxidx._mlx import streams
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.objects import mlx_set, unwrap
from mlxidx._mlx.tracing import may_be_traced

# Up to this many elements, MLX's own operations cost less than a kernel's launch.
SMALL: Final = 2**14

_INDEX_DTYPES: Final = dtypes.codes(dtypes.INTEGRAL)
_UNWRITABLE: Final = dtypes.codes(dtype for dtype in dtypes.ALL if streams.GPU and dtype.size == 8)


def _is_small(x: mx.array, index: mx.array) -> bool:
    return x.ndim > 0 and 0 < index.size * x.size <= SMALL * len(x) and code(index.dtype) in _INDEX_DTYPES


def take(x: mx.array, index: mx.array) -> mx.array | None:
    """`x[index]`."""
    if code(x.dtype) in streams.CPU_ONLY or not _is_small(x, index) or may_be_traced(x, index):
        return None
    if plain_values(index, len(x)) is None:  # Waits.
        return None
    return (mx.take_along_axis if x.ndim == index.ndim == 1 else mx.take)(x, index, 0)


def _can_update(x: mx.array, index: mx.array, values: mx.array) -> bool:
    dtype = code(x.dtype)
    if dtype in _UNWRITABLE or dtype != code(values.dtype) or index.ndim != 1 or not _is_small(x, index):
        return False
    if x.size > MAX_EXTENT:  # See `Rows.arranged`.
        return False
    return (not values.ndim or values.shape == index.shape + x.shape[1:]) and not may_be_traced(x, values, index)


def put(x: mx.array, index: mx.array, values: mx.array) -> mx.array | None:
    """`x` with `values` in `x[index]`."""
    places = plain_values(index, len(x)) if _can_update(x, index, values) else None  # Waits.
    if places is None or len(set(places.tolist())) < index.size:
        return None
    result = unwrap(x)
    mlx_set(result, index, values)
    return result


def add(x: mx.array, index: mx.array, values: mx.array) -> mx.array | None:
    """`x` with `values` added to `x[index]`."""
    if x.itemsize < 4 or not _can_update(x, index, values) or plain_values(index, len(x)) is None:  # Waits.
        return None
    return unwrap(x).at[index].add(values)
