"""NumPy's reductions that pass over NaN, which are xarray's default. `numpy_protocols` serves them.

They do not warn of a slice that is all NaN, because finding one would wait for the device.
"""

from collections.abc import Callable
from typing import Any, Final

import numpy as np

from mlxidx._api import statistics
from mlxidx._api.elementwise.comparison import isnan
from mlxidx._api.elementwise.transcendental import sqrt
from mlxidx._api.interchange import asarray
from mlxidx._api.searching import where
from mlxidx._array.array import Array
from mlxidx._base import dtypes


def _replaced(x: Array, value: float) -> Array:
    return where(isnan(x), value, x) if x.dtype in dtypes.INEXACT else x


def _sum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    return statistics.sum(_replaced(asarray(a), 0), axis=axis, dtype=dtype, keepdims=keepdims)


def _cumsum(a: Any, axis: Any = None, dtype: Any = None) -> Array:
    return _replaced(asarray(a), 0).cumsum(axis, dtype)


def _mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    x = asarray(a, dtype=dtype)
    return x.mean(axis, keepdims=keepdims, where=~isnan(x))


def _var(a: Any, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    x = asarray(a, dtype=dtype)
    # A NaN that is only left out would still reach the gradient, through its square.
    return _replaced(x, 0).var(axis, ddof=ddof, keepdims=keepdims, where=~isnan(x))


def _std(a: Any, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    return sqrt(_var(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def _min_max(reduce: Callable[..., Array], loser: float) -> Callable[..., Array]:
    def min_max(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
        x = asarray(a)
        found = reduce(_replaced(x, loser), axis=axis, keepdims=keepdims)
        if x.dtype not in dtypes.INEXACT:
            return found
        return where(isnan(x).all(axis, keepdims=keepdims), np.nan, found)

    return min_max


FUNCTIONS: Final[dict[Callable[..., Any], Callable[..., Array]]] = {
    np.nancumsum: _cumsum,
    np.nanmax: _min_max(statistics.max, -np.inf),
    np.nanmean: _mean,
    np.nanmin: _min_max(statistics.min, np.inf),
    np.nanstd: _std,
    np.nansum: _sum,
    np.nanvar: _var,
}
