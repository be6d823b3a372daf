"""Sorting, searching and extremes in NumPy's order: NaN comes last, and complex numbers go by real part first."""

from collections.abc import Callable
from typing import Final, Literal

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.convert import cast, from_numpy, scalar, to_numpy
from mlxidx._indexing.primitives import gather
from mlxidx._indexing.sort_keys import to_key
from mlxidx._indexing.spec import IndexSpec
from mlxidx._mlx import gaps
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import is_traced
from mlxidx._ops.reductions.summation import Axes, constant, count, truth

_TOP: Final = 2**32 - 1
# From this many elements NumPy's sort repays the wait for them.
HOST_SORT_FROM: Final = 2**12


def _complex_key(x: mx.array) -> mx.array:
    """uint64 keys in NumPy's order: numbers, then NaN in the imaginary part, in the real part, and in both."""
    x = mx.stop_gradient(x)
    parts = mx.real(x), mx.imag(x)
    real, imag = (to_key(mx.where(part == 0, 0, part), True) for part in parts)
    only_imag_nan = mx.isnan(parts[1]) & ~mx.isnan(parts[0])
    high = mx.where(only_imag_nan, scalar(_TOP - 1, mx.uint32), real)
    low = mx.where(only_imag_nan, real, imag)
    return (cast(high, mx.uint64) << 32) | cast(low, mx.uint64)


def _comparable(x: mx.array) -> mx.array:
    """An array in the order of `x`, of a dtype that every back end orders alike."""
    if x.dtype == mx.complex64:
        return _complex_key(x)
    return cast(x, mx.uint8) if x.dtype == mx.bool_ else x


def _mirrored(x: mx.array) -> mx.array:
    """A map that reverses the order of numbers, keeps NaN and is its own inverse."""
    return -x if x.dtype in dtypes.INEXACT else ~x


def _along(x: mx.array, indices: mx.array, axis: int) -> mx.array:
    return gather(x, [indices], IndexSpec(axis, "trusted", along=True, distinct=True))


def _in_batches(sorter: Callable[[mx.array, int], mx.array], x: mx.array, axis: int) -> mx.array:
    """`sorter` on as many rows at a time as the back end allows."""
    length, limit = x.shape[axis], gaps.sortable_rows()
    if x.size // length <= limit:
        return sorter(x, axis)
    moved = mx.swapaxes(x, axis, -1)
    rows = mx.reshape(moved, (-1, length))
    batches = [sorter(rows[start : start + limit], 1) for start in range(0, len(rows), limit)]
    return mx.swapaxes(mx.reshape(mx.concatenate(batches), moved.shape), axis, -1)


def argsort(x: mx.array, axis: int, descending: bool) -> mx.array:
    """The int64 indices of a stable sort, with NaN last in either direction."""
    if x.size == 0:
        return mx.zeros(x.shape, mx.int64)
    x = mx.stop_gradient(x)
    return cast(_in_batches(mx.argsort, _comparable(_mirrored(x) if descending else x), axis), mx.int64)


def _sorted_by_numpy(x: mx.array, axis: int) -> mx.array | None:
    """An ascending sort on the CPU, where MLX 0.32.5 takes 15 times as long. None where it does not apply."""
    if x.size < HOST_SORT_FROM or x.itemsize < 4 or backend() != "cpu" or is_traced(x):
        return None
    values = to_numpy(x)  # Waits.
    # NumPy's fast sort is unstable, which shows only where equal numbers differ in their bits.
    if x.dtype in dtypes.INEXACT and (np.isnan(values) | (np.signbit(values) & (values == 0))).any():
        return None
    return from_numpy(np.sort(values, axis))


def sort(x: mx.array, axis: int, descending: bool) -> mx.array:
    """`x` in the order of `argsort`."""
    if x.size == 0:
        return x
    if x.dtype == mx.complex64:
        return _along(x, argsort(x, axis, descending), axis)
    if descending:
        return _mirrored(sort(_mirrored(x), axis, False))
    if (ascending := _sorted_by_numpy(x, axis)) is not None:
        return ascending
    return cast(_in_batches(mx.sort, _comparable(x), axis), x.dtype)


def insertion_points(ascending: mx.array, values: mx.array, side: Literal["left", "right"]) -> mx.array:
    """Where in a sorted vector each of `values`, of the same dtype, belongs."""
    if ascending.size == 0 or values.size == 0:
        return mx.zeros(values.shape, mx.int64)
    ascending, values = (_comparable(mx.stop_gradient(x)) for x in (ascending, values))
    return cast(mx.searchsorted(ascending, values, side=side), mx.int64)


def _require_candidates(x: mx.array, axes: Axes, largest: bool) -> None:
    if count(x, axes) == 0:
        raise ValueError(f"axes {axes} of shape {x.shape} hold no element, so no {'max' if largest else 'min'}imum")


def arg_min_max(x: mx.array, axis: int, keepdims: bool, largest: bool) -> mx.array:
    """The int64 index of the first NaN, or else of the first maximum or minimum."""
    if x.size == 0:
        _require_candidates(x, (axis,), largest)
        return constant(x, (axis,), keepdims, 0, mx.int64)
    x = mx.stop_gradient(x)
    found = (mx.argmax if largest else mx.argmin)(_comparable(x), axis, keepdims)
    if x.dtype == mx.complex64 or (x.dtype in dtypes.REAL_FLOATING and gaps.argmax_skips_nan()):
        is_nan = x != x
        found = mx.where(mx.any(is_nan, axis, keepdims), mx.argmax(_comparable(is_nan), axis, keepdims), found)
    return cast(found, mx.int64)


def reduce_min_max(x: mx.array, axes: Axes, keepdims: bool, largest: bool) -> mx.array:
    """The maximum or minimum, which is NaN if any element is."""
    if x.size == 0:
        _require_candidates(x, axes, largest)
        return constant(x, axes, keepdims, 0, x.dtype)
    if x.dtype == mx.bool_:
        return truth(x, axes, keepdims, every=not largest)
    if x.dtype != mx.complex64:
        return mx.max(x, axes, keepdims) if largest else mx.min(x, axes, keepdims)
    # Each of MLX's back ends makes something else of a complex NaN.
    for axis in sorted(axes, reverse=True):
        x = _along(x, arg_min_max(x, axis, True, largest), axis)
    return x if keepdims else mx.squeeze(x, axes)
