"""NumPy's reductions that pass over NaN. `quantiles` has those that sort.

They do not warn of a slice that is all NaN, because finding one would wait for the device.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mlxidx._api import searching
from mlxidx._api.elementwise.comparison import isnan
from mlxidx._api.elementwise.logic import logical_and
from mlxidx._api.interchange import asarray
from mlxidx._api.options import read_for, stored
from mlxidx._api.value_checks import refuse_any
from mlxidx._array.array import Array, wrap
from mlxidx._base import dtypes
from mlxidx._base.axes import many_axes
from mlxidx._mlx.objects import unwrap
from mlxidx._ops.ordering import numpy_cpu


def _replaced(a: Any, value: float, dtype: Any = None) -> Array:
    x = read_for(a, dtype, None)
    return searching.where(isnan(x), value, x) if x.dtype in dtypes.INEXACT else x


def nansum(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None,
    where: Any = True,
) -> Array:  # fmt: skip
    """`sum` with 0 for NaN."""
    return _replaced(a, 0, dtype).sum(axis, dtype=dtype, out=out, keepdims=keepdims, initial=initial, where=where)


def nanprod(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None,
    where: Any = True,
) -> Array:  # fmt: skip
    """`prod` with 1 for NaN."""
    return _replaced(a, 1, dtype).prod(axis, dtype=dtype, out=out, keepdims=keepdims, initial=initial, where=where)


def nancumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    """`cumsum` with 0 for NaN."""
    return _replaced(a, 0, dtype).cumsum(axis, dtype, out=out)


def nancumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    """`cumprod` with 1 for NaN."""
    return _replaced(a, 1, dtype).cumprod(axis, dtype, out=out)


def _counted(x: Array, where: Any) -> Any:
    """The `where` that also leaves NaN out."""
    if x.dtype not in dtypes.INEXACT:
        return where
    return x == x if where is True else logical_and(x == x, where)


def nanmean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Array:
    """The mean of the elements that are not NaN."""
    x = read_for(a, dtype, None)
    return x.mean(axis, dtype=dtype, out=out, keepdims=keepdims, where=_counted(x, where))


def _spread(name: str, a: Any, axis: Any, dtype: Any, where: Any, **options: Any) -> Array:
    x = read_for(a, dtype, None)
    # A NaN that is only left out would still reach the gradient, through its square.
    return getattr(_replaced(x, 0), name)(axis, dtype=dtype, where=_counted(x, where), **options)


def nanvar(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: float = 0, keepdims: bool = False, *,
    where: Any = True, correction: float | None = None,
) -> Array:  # fmt: skip
    """The variance of the elements that are not NaN."""
    return _spread("var", a, axis, dtype, where, out=out, ddof=ddof, keepdims=keepdims, correction=correction)


def nanstd(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: float = 0, keepdims: bool = False, *,
    where: Any = True, correction: float | None = None,
) -> Array:  # fmt: skip
    """The standard deviation of the elements that are not NaN."""
    return _spread("std", a, axis, dtype, where, out=out, ddof=ddof, keepdims=keepdims, correction=correction)


def _min_max(name: str, loser: float, a: Any, axis: Any, keepdims: bool, initial: Any, where: Any) -> Array:
    x = asarray(a)
    if x.dtype not in dtypes.INEXACT:
        return getattr(x, name)(axis, keepdims=keepdims, initial=initial, where=where)
    if initial is None and where is True and isinstance(x, Array):
        ufunc = np.fmin if loser > 0 else np.fmax
        if (result := numpy_cpu.extreme(ufunc, unwrap(x), many_axes(axis, x.ndim), bool(keepdims))) is not None:
            return wrap(result)
    missing = isnan(x)
    start = None if initial is None else _replaced(asarray(initial, dtype=x.dtype), loser)
    found = getattr(searching.where(missing, loser, x), name)(axis, keepdims=keepdims, initial=start, where=where)
    is_void = missing.all(axis, keepdims=keepdims, where=where)
    return searching.where(is_void if initial is None else is_void & isnan(initial), math.nan, found)


def nanmin(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    """The least element that is not NaN, or NaN if there is none."""
    return stored(_min_max("min", math.inf, a, axis, keepdims, initial, where), out)


def nanmax(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    """The greatest element that is not NaN, or NaN if there is none."""
    return stored(_min_max("max", -math.inf, a, axis, keepdims, initial, where), out)


def _arg_min_max(find: Callable[..., Array], loser: float, a: Any, axis: int | None, keepdims: bool) -> Array:
    x = asarray(a)
    if x.dtype not in dtypes.INEXACT:
        return find(x, axis=axis, keepdims=keepdims)
    missing = isnan(x)
    found = find(searching.where(missing, loser, x), axis=axis, keepdims=keepdims)
    refuse_any(missing.all(axis), ValueError("All-NaN slice encountered"))  # Waits.
    return found


def nanargmin(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    """`argmin` with +inf for NaN. It waits, to raise ValueError for a slice that is all NaN."""
    return stored(_arg_min_max(searching.argmin, math.inf, a, axis, keepdims), out)


def nanargmax(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    """`argmax` with -inf for NaN. It waits, to raise ValueError for a slice that is all NaN."""
    return stored(_arg_min_max(searching.argmax, -math.inf, a, axis, keepdims), out)
