"""The standard's sorting functions."""

from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base.axes import single_axis
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._ops.ordering import sorting


# array-api-compat reverses an ascending sort, which would put NaN first.
def _host_argsort(x: NDArray[Any], *, axis: int = -1, descending: bool = False, stable: bool = True) -> NDArray[Any]:
    return np.argsort(-x if descending else x, single_axis(axis, x.ndim), stable=True)


def _host_sort(x: NDArray[Any], *, axis: int = -1, **options: bool) -> NDArray[Any]:
    return np.take_along_axis(x, _host_argsort(x, axis=axis, **options), axis)


@public
@complex128_by(_host_argsort)
def argsort(x: ArrayLike, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> mx.array:
    """The indices that sort `x`. The sort is always stable, and NaN comes last in either direction."""
    return sorting.argsort(x, single_axis(axis, x.ndim), descending)


@public
@complex128_by(_host_sort)
def sort(x: ArrayLike, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> mx.array:
    """A sorted copy. The sort is always stable, and NaN comes last in either direction."""
    return sorting.sort(x, single_axis(axis, x.ndim), descending)
