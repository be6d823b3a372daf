"""NumPy's reductions that pass over NaN, which are xarray's default. `numpy_protocols` serves them.

They do not warn of a slice that is all NaN, because finding one would wait for the device.
"""

from collections.abc import Callable
from typing import Any, Final

import numpy as np

from mlxidx._api import elementwise, statistics
from mlxidx._api.data_types import astype
from mlxidx._api.interchange import asarray
from mlxidx._api.searching import where
from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion


def _replaced(x: Array, value: float) -> Array:
    return where(elementwise.isnan(x), value, x) if x.dtype in dtypes.INEXACT else x


def _count(x: Array, axis: Any, keepdims: bool) -> Array:
    return statistics.sum(~elementwise.isnan(x), axis=axis, keepdims=keepdims)


def _floating(a: Any, dtype: Any) -> tuple[Array, dtypes.DType]:
    """`a` in a dtype fine enough to accumulate in, and the dtype of its mean."""
    x = asarray(a, dtype=dtype)
    return asarray(x, dtype=promotion.accumulating(x.dtype)), promotion.floating(x.dtype)


def _sum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    return statistics.sum(_replaced(asarray(a), 0), axis=axis, dtype=dtype, keepdims=keepdims)


def _cumsum(a: Any, axis: Any = None, dtype: Any = None) -> Array:
    return _replaced(asarray(a), 0).cumsum(axis, dtype)


def _mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    x, result = _floating(a, dtype)
    return astype(_sum(x, axis, keepdims=keepdims) / astype(_count(x, axis, keepdims), x.dtype), result)


def _var(a: Any, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    x, result = _floating(a, dtype)
    deviations = where(elementwise.isnan(x), 0, elementwise.abs(x - _mean(x, axis, keepdims=True)))
    squares = statistics.sum(elementwise.square(deviations), axis=axis, keepdims=keepdims)
    freedom = astype(_count(x, axis, keepdims), squares.dtype) - ddof
    variance = where(freedom > 0, squares / freedom, np.nan)
    return variance if result in dtypes.COMPLEX else astype(variance, result)


def _std(a: Any, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    return elementwise.sqrt(_var(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def _extreme(reduce: Callable[..., Array], loser: float) -> Callable[..., Array]:
    def extreme(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
        x = asarray(a)
        found = reduce(_replaced(x, loser), axis=axis, keepdims=keepdims)
        return where(_count(x, axis, keepdims) > 0, found, np.nan) if x.dtype in dtypes.INEXACT else found

    return extreme


FUNCTIONS: Final[dict[Callable[..., Any], Callable[..., Array]]] = {
    np.nancumsum: _cumsum,
    np.nanmax: _extreme(statistics.max, -np.inf),
    np.nanmean: _mean,
    np.nanmin: _extreme(statistics.min, np.inf),
    np.nanstd: _std,
    np.nansum: _sum,
    np.nanvar: _var,
}
