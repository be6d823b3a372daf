"""The reductions with NumPy's signatures. `out`, `initial` and `where` are served by the methods of the same name."""

from typing import Any, TypeAlias

from mlxidx._api import masked, statistics, utilities
from mlxidx._api.interchange import asarray
from mlxidx._api.options import read_for, stored
from mlxidx._array.array import Array

Axes: TypeAlias = int | tuple[int, ...] | None


def sum(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The sum, added as a tree along any axis. Integers widen to 64 bits unless `dtype` is given."""
    if out is initial is None and where is True:
        return statistics.sum(x, axis=axis, dtype=dtype, keepdims=keepdims)
    return asarray(x, dtype=dtype).sum(axis, dtype=dtype, out=out, keepdims=keepdims, initial=initial, where=where)


def prod(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The product. Integers widen to 64 bits unless `dtype` is given."""
    if out is initial is None and where is True:
        return statistics.prod(x, axis=axis, dtype=dtype, keepdims=keepdims)
    return asarray(x, dtype=dtype).prod(axis, dtype=dtype, out=out, keepdims=keepdims, initial=initial, where=where)


def max(
    x: Any, /, axis: Axes = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    """The greatest element, or NaN if there is one. Raises ValueError if there is neither an element nor `initial`."""
    if out is initial is None and where is True:
        return statistics.max(x, axis=axis, keepdims=keepdims)
    return asarray(x).max(axis, out=out, keepdims=keepdims, initial=initial, where=where)


def min(
    x: Any, /, axis: Axes = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    """The least element, or NaN if there is one. Raises ValueError if there is neither an element nor `initial`."""
    if out is initial is None and where is True:
        return statistics.min(x, axis=axis, keepdims=keepdims)
    return asarray(x).min(axis, out=out, keepdims=keepdims, initial=initial, where=where)


def all(x: Any, /, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Array:
    """Whether every element is nonzero. NaN is nonzero."""
    if out is None and where is True:
        return utilities.all(x, axis=axis, keepdims=keepdims)
    return asarray(x).all(axis, out=out, keepdims=keepdims, where=where)


def any(x: Any, /, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Array:
    """Whether some element is nonzero. NaN is nonzero."""
    if out is None and where is True:
        return utilities.any(x, axis=axis, keepdims=keepdims)
    return asarray(x).any(axis, out=out, keepdims=keepdims, where=where)


def mean(
    x: Any, /, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Array:
    """The arithmetic mean. Integers give the default float dtype."""
    return stored(masked.mean(read_for(x, dtype, out), axis=axis, dtype=dtype, keepdims=keepdims, where=where), out)


def var(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    correction: float | None = None,
) -> Array:
    """The variance. It is NaN unless there are more elements than `correction`, which NumPy calls `ddof`."""
    x = read_for(x, dtype, out)
    result = masked.variance(
        False, x, axis=axis, dtype=dtype, ddof=ddof, correction=correction, keepdims=keepdims, where=where
    )
    return stored(result, out)


def std(
    x: Any,
    /,
    axis: Axes = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    correction: float | None = None,
) -> Array:
    """The standard deviation: the square root of `var`."""
    x = read_for(x, dtype, out)
    result = masked.variance(
        True, x, axis=axis, dtype=dtype, ddof=ddof, correction=correction, keepdims=keepdims, where=where
    )
    return stored(result, out)


def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    """Running sums along `axis`, or of the flattened array."""
    return asarray(a, dtype=dtype).cumsum(axis, dtype, out=out)


def cumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    """Running products along `axis`, or of the flattened array."""
    return asarray(a, dtype=dtype).cumprod(axis, dtype, out=out)


amax = max
amin = min
