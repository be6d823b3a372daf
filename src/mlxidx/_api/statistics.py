"""The standard's statistical functions."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base.axes import many_axes, single_axis
from mlxidx._base.dtypes import DType
from mlxidx._boundary.markers import ArrayLike, DTypeLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._mlx.tape import step
from mlxidx._ops.ordering import sorting
from mlxidx._ops.reductions import moments, summation
from mlxidx._ops.reductions.summation import total_dtype


def _cumulative(
    scan: Callable[[mx.array, int, mx.Dtype], mx.array],
    x: mx.array,
    axis: int | None,
    dtype: DType | None,
    initial: int | None,
) -> mx.array:
    if axis is None and x.ndim > 1:
        raise ValueError(f"axis may be left out for one axis only, but the shape is {x.shape}")
    x = x if x.ndim else x[None]
    axis = single_axis(0 if axis is None else axis, x.ndim)
    result = step(scan, x, axis, total_dtype(x.dtype, dtype))
    if initial is None:
        return result
    return mx.concatenate([summation.constant(x, (axis,), True, initial, result.dtype), result], axis)


@recorded
@public
@complex128_by(np.cumulative_prod)
def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> mx.array:
    """Running products. Integers widen to 64 bits unless `dtype` is given."""
    return _cumulative(summation.running_product, x, axis, dtype, 1 if include_initial else None)


@recorded
@public
@complex128_by(np.cumulative_sum)
def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> mx.array:
    """Running sums. Integers widen to 64 bits unless `dtype` is given; 16-bit floats are added in float32."""
    return _cumulative(summation.running_total, x, axis, dtype, 0 if include_initial else None)


@recorded
@public
def max(x: ArrayLike, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> mx.array:
    """The greatest element, or NaN if there is one. Raises ValueError if there is no element."""
    return sorting.reduce_min_max(x, many_axes(axis, x.ndim), keepdims, largest=True)


@recorded
@public
def min(x: ArrayLike, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> mx.array:
    """The least element, or NaN if there is one. Raises ValueError if there is no element."""
    return sorting.reduce_min_max(x, many_axes(axis, x.ndim), keepdims, largest=False)


def _mean_by_parts(x: NDArray[Any], *, axis: Any = None, keepdims: bool = False) -> NDArray[Any]:
    """NumPy's mean divides by a complex count, which spreads NaN from one part to the other."""
    axes = many_axes(axis, x.ndim)
    sums = np.asarray(x.sum(axes, keepdims=keepdims))
    for part in sums.real, sums.imag:
        part /= np.prod([x.shape[axis] for axis in axes])
    return sums


@recorded
@public
@complex128_by(_mean_by_parts)
def mean(x: ArrayLike, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> mx.array:
    """The arithmetic mean. Integers give the default float dtype."""
    return moments.mean(x, many_axes(axis, x.ndim), keepdims)


@recorded
@public
def prod(
    x: ArrayLike,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
) -> mx.array:
    """The product. Integers widen to 64 bits unless `dtype` is given."""
    return summation.product(x, many_axes(axis, x.ndim), keepdims, total_dtype(x.dtype, dtype))


@recorded
@public
def sum(
    x: ArrayLike,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
) -> mx.array:
    """The sum, added as a tree along any axis. Integers widen to 64 bits unless `dtype` is given."""
    return summation.total(x, many_axes(axis, x.ndim), keepdims, total_dtype(x.dtype, dtype))
