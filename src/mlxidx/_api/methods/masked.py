"""NumPy's `where=` and `initial=` for the methods that reduce."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

import mlx.core as mx

from mlxidx._api import creation, elementwise, manipulation, searching, statistics
from mlxidx._api.interchange import asarray
from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion

Reduction: TypeAlias = Callable[..., Array]


def _mask(where: Any, x: Array) -> Array:
    mask = asarray(where)
    if mask.dtype != mx.bool_:
        raise TypeError(f"where must have dtype bool, not {dtypes.name_of(mask.dtype)}")
    return manipulation.broadcast_to(mask, x.shape)


def _filled(x: Array, where: Any, value: Any) -> Array:
    """`x` with `value` in place of the elements that `where` leaves out."""
    return x if where is True else searching.where(_mask(where, x), x, asarray(value, dtype=x.dtype))


def with_identity(function: Reduction, identity: int, combine: Callable[[Array, Array], Array]) -> Reduction:
    """`function`, on whose result `identity` has no effect, and which `combine` extends by one element."""

    @wraps(function)
    def reduce(x: Array, /, *, where: Any = True, initial: Any = None, **options: Any) -> Array:
        result = function(_filled(x, where, identity), **options)
        return result if initial is None else combine(result, asarray(initial, dtype=result.dtype))

    return reduce


def extreme(function: Reduction) -> Reduction:
    """`max` or `min`, which have no identity, so that `where` needs `initial`."""

    @wraps(function)
    def reduce(x: Array, /, *, where: Any = True, initial: Any = None, **options: Any) -> Array:
        if initial is None:
            if where is not True:
                raise ValueError(f"{function.__name__} has no identity, so where needs initial, which is None")
            return function(x, **options)
        if x.size == 0:
            return creation.full_like(statistics.sum(x, **options), initial, dtype=x.dtype)
        result = function(_filled(x, where, initial), **options)
        return function(manipulation.stack([result, creation.full_like(result, initial)]), axis=0)

    return reduce


def _widened(x: Array) -> Array:
    """`x` in a float dtype that can hold any count."""
    return asarray(x, dtype=promotion.accumulating(x.dtype))


def _average(x: Array, where: Any, correction: float = 0, **options: Any) -> Array:
    count = asarray(searching.count_nonzero(_mask(where, x), **options), dtype=x.real.dtype)
    freedom = searching.where(count > correction, count - correction, float("nan"))
    return statistics.sum(_filled(x, where, 0), **options) / freedom


def mean(x: Array, /, *, where: Any = True, **options: Any) -> Array:
    """The mean of the elements that `where` selects."""
    if where is True:
        return statistics.mean(x, **options)
    return asarray(_average(_widened(x), where, **options), dtype=promotion.floating(x.dtype))


def spread(function: Reduction, *, root: bool) -> Reduction:
    """`var`, or with `root` its square root `std`."""

    @wraps(function)
    def reduce(x: Array, /, *, axis: Any, where: Any = True, **options: Any) -> Array:
        if where is True:
            return function(x, axis=axis, **options)
        wide = _widened(x)
        squares = elementwise.square(abs(wide - _average(wide, where, axis=axis, keepdims=True)))
        variance = _average(squares, where, axis=axis, **options)
        return asarray(elementwise.sqrt(variance) if root else variance, dtype=promotion.floating(x.real.dtype))

    return reduce
