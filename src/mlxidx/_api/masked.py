"""Reductions with NumPy's `where=` and `initial=`, for the methods and for the functions that skip NaN."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._api import creation, manipulation, searching, statistics
from mlxidx._api.interchange import asarray
from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.axes import many_axes
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._mlx.shapeless import is_shapeless
from mlxidx._ops.reductions import moments

Reduction: TypeAlias = Callable[..., Array]


def _mask(where: Any, x: Any) -> Array | None:
    if where is True:
        return None
    mask = asarray(where)
    if mask.dtype != mx.bool_:
        raise TypeError(f"where must have dtype bool, not {dtypes.name_of(mask.dtype)}")
    if is_shapeless() and manipulation.broadcast_shapes(mask.shape, x.shape) == x.shape:
        return manipulation.broadcast_arrays(mask, x)[0]
    return manipulation.broadcast_to(mask, x.shape)


def _filled(x: Array, where: Any, value: Any) -> Array:
    """`x` with `value` in place of the elements that `where` leaves out."""
    return x if where is True else searching.where(_mask(where, x), x, asarray(value, dtype=x.dtype))


def with_identity(
    function: Reduction,
    identity: int,
    combine: Reduction,
    x: Array,
    /,
    *,
    where: Any = True,
    initial: Any = None,
    **options: Any,
) -> Array:
    """`function`, on whose result `identity` has no effect, and which `combine` extends by one element."""
    result = function(_filled(x, where, identity), **options)
    return result if initial is None else combine(result, asarray(initial, dtype=result.dtype))


def without_identity(
    function: Reduction, x: Array, /, *, where: Any = True, initial: Any = None, **options: Any
) -> Array:
    """`max` or `min`, for which `where` needs `initial`."""
    if initial is None:
        if where is not True:
            raise ValueError(f"{function.__name__} has no identity, so where needs initial, which is None")
        return function(x, **options)
    if x.size == 0:
        return creation.full_like(statistics.sum(x, **options), initial, dtype=x.dtype)
    result = function(_filled(x, where, initial), **options)
    return function(manipulation.stack([result, creation.full_like(result, initial)]), axis=0)


def _for_moments(x: Any, dtype: Any) -> Array:
    if dtype is not None and (wanted := dtypes.as_dtype(dtype)) not in dtypes.INEXACT:
        raise TypeError(f"a mean or variance needs a float or complex dtype, not dtype={dtypes.name_of(wanted)}")
    return asarray(x, dtype=dtype)


@public
@complex128_by(lambda x, axis, keepdims, where: np.mean(x, axis, keepdims=keepdims, where=where))
def _mean(x: ArrayLike, axis: int | Sequence[int] | None, keepdims: bool, where: ArrayLike) -> mx.array:
    return moments.mean(x, many_axes(axis, x.ndim), keepdims, where)


def mean(x: Array, /, *, axis: Any = None, dtype: Any = None, keepdims: bool = False, where: Any = True) -> Array:
    """The mean of the elements that `where` selects, converted to `dtype` if one is given."""
    x = _for_moments(x, dtype)
    return (
        statistics.mean(x, axis=axis, keepdims=keepdims) if where is True else _mean(x, axis, keepdims, _mask(where, x))
    )


def _host_variance(x: Any, axis: Any, keepdims: bool, correction: float, root: bool, where: Any) -> Any:
    return (np.std if root else np.var)(
        x, axis, ddof=correction, keepdims=keepdims, where=True if where is None else where
    )


@public
@complex128_by(_host_variance)
def _variance(
    x: ArrayLike,
    axis: int | Sequence[int] | None,
    keepdims: bool,
    correction: float,
    root: bool,
    where: ArrayLike | None,
) -> mx.array:
    return moments.variance(x, many_axes(axis, x.ndim), keepdims, correction, root, where)


def variance(
    root: bool,
    x: Array,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    ddof: float = 0,
    correction: float | None = None,
    keepdims: bool = False,
    where: Any = True,
) -> Array:
    """The variance of the elements that `where` selects, or with `root` their standard deviation."""
    if ddof and correction is not None:
        raise ValueError(f"give ddof or correction, not both: got {ddof} and {correction}")
    x = _for_moments(x, dtype)
    return _variance(x, axis, keepdims, ddof if correction is None else correction, root, _mask(where, x))
