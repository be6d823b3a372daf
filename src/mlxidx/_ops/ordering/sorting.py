"""Sorting, searching and extremes in NumPy's order: NaN comes last, and complex numbers go by real part first."""

from typing import Literal

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.convert import cast
from mlxidx._kernels.sort_plan import SortPlan
from mlxidx._mlx import gaps
from mlxidx._mlx.shapeless import reduced
from mlxidx._mlx.tape import step
from mlxidx._ops.ordering import kernels, numpy_cpu
from mlxidx._ops.ordering.dispatch import arrange
from mlxidx._ops.ordering.mlx_ops import comparable
from mlxidx._ops.reductions.summation import Axes, constant, count, truth


def argsort(x: mx.array, axis: int, descending: bool) -> mx.array:
    """The int64 indices of a stable sort, with NaN last in either direction."""
    return arrange(x, axis, SortPlan(descending, values=False))[0]


def sort(x: mx.array, axis: int, descending: bool) -> mx.array:
    """`x` in the order of `argsort`."""
    return arrange(x, axis, SortPlan(descending, indices=False))[0]


def insertion_points(ascending: mx.array, values: mx.array, side: Literal["left", "right"]) -> mx.array:
    """Where in a sorted vector each of `values`, of the same dtype, belongs."""
    if ascending.size == 0 or values.size == 0:
        return mx.zeros(values.shape, mx.int64)
    if (found := kernels.search(ascending, values, side)) is not None:
        return found
    ascending, values = (comparable(x) for x in (ascending, values))
    return cast(mx.searchsorted(ascending, values, side=side), mx.int64)


def _require_candidates(x: mx.array, axes: Axes, largest: bool) -> None:
    if count(x, axes) == 0:
        raise ValueError(f"axes {axes} of shape {x.shape} hold no element, so no {'max' if largest else 'min'}imum")


def arg_min_max(x: mx.array, axis: int, keepdims: bool, largest: bool) -> mx.array:
    """The int64 index of the first NaN, or else of the first maximum or minimum."""
    if x.size == 0:
        _require_candidates(x, (axis,), largest)
        return constant(x, (axis,), keepdims, 0, mx.int64)
    for backend in kernels, numpy_cpu:
        if (found := backend.extreme_index(x, axis, largest)) is not None:
            return mx.expand_dims(found, axis) if keepdims else found
    x = step(mx.stop_gradient, x)
    found = step(
        mx.argmax if largest else mx.argmin, x if x.dtype in dtypes.REAL_FLOATING else comparable(x), axis, keepdims
    )
    if x.dtype == mx.complex64 or (x.dtype in dtypes.REAL_FLOATING and gaps.argmax_skips_nan()):
        is_nan = x != x
        found = mx.where(mx.any(is_nan, axis, keepdims), mx.argmax(comparable(is_nan), axis, keepdims), found)
    return cast(found, mx.int64)


def reduce_min_max(x: mx.array, axes: Axes, keepdims: bool, largest: bool) -> mx.array:
    """The maximum or minimum, which is NaN if any element is."""
    if x.size == 0:
        _require_candidates(x, axes, largest)
        return constant(x, axes, keepdims, 0, x.dtype)
    if x.dtype == mx.bool_:
        return truth(x, axes, keepdims, every=not largest)
    ufunc = np.maximum if largest else np.minimum
    # Down columns MLX's loop is the faster.
    if x.ndim - 1 in axes and (found := numpy_cpu.extreme(ufunc, x, axes, keepdims)) is not None:
        return found
    if x.dtype != mx.complex64:
        return reduced(mx.max if largest else mx.min, x, axes, keepdims)
    # Each of MLX's back ends makes something else of a complex NaN.
    for axis in sorted(axes, reverse=True):
        x = kernels.picked(x, arg_min_max(x, axis, True, largest), axis)
    return x if keepdims else mx.squeeze(x, axes)
