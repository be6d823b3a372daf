"""NumPy's `diag`, `diagonal` and `fill_diagonal`. They keep the dtype and every bit."""

import operator
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._api.indexing import cycled
from mlxidx._array import views
from mlxidx._array.array import view_of
from mlxidx._array.steps import DIAGONAL
from mlxidx._base.axes import many_axes
from mlxidx._base.convert import as_array
from mlxidx._base.device import check_size
from mlxidx._base.dtypes import complex128
from mlxidx._boundary.markers import Target, Unconverted, Viewed
from mlxidx._boundary.public import complex128_by, public
from mlxidx._indexing.diagonal import embed
from mlxidx._indexing.primitives import scatter_set
from mlxidx._indexing.rows import unravel
from mlxidx._indexing.spec import IndexSpec
from mlxidx._mlx.objects import unwrap


def _host_diag(x: NDArray[Any], /, k: int = 0) -> NDArray[Any]:
    if np.ndim(x) == 1:
        check_size((len(x) + abs(k),) * 2, complex128)
    return np.diag(x, k)


@public
@complex128_by(_host_diag)
def diag(x: Viewed, /, k: int = 0) -> mx.array:
    """Put a vector on a diagonal of a new matrix, or view a diagonal of a matrix, read-only. Every bit is kept.

    Args:
        x: A vector or a matrix.
        k: The diagonal: 0 is the main one, and positive ones lie above it.

    Raises:
        ValueError: `x` has neither one axis nor two.

    Example:
        >>> xp.diag([2**53 + 1], k=1).tolist()
        [[0, 9007199254740993], [0, 0]]
    """
    k = operator.index(k)
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ValueError(f"diag takes one or two axes, not shape {x.shape}")
    return embed(unwrap(x), (x.size + abs(k),) * 2, k)


@public
def diagonal(x: Viewed, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> mx.array:
    """View a diagonal of two axes, read-only. It becomes the last axis."""
    if x.ndim < 2:
        raise ValueError(f"diagonal takes at least two axes, not shape {x.shape}")
    return view_of(x, DIAGONAL, (operator.index(offset), *many_axes((axis1, axis2), x.ndim)))


@public
def fill_diagonal(a: Target, val: Unconverted, wrap: bool = False) -> None:
    """Write `val`, repeated as needed, on the main diagonal. `wrap` starts again below it in a tall matrix."""
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"fill_diagonal takes a matrix, or axes all of one length, not shape {a.shape}")
    values = as_array(val, a.dtype)
    if a.size == 0 or values.size == 0:
        return
    indices = [mx.arange(min(a.shape))] * a.ndim
    if wrap and a.shape[0] > a.shape[1]:
        step = a.shape[1] + 1
        indices = list(unravel(mx.arange(-(-a.size // step), dtype=mx.int64) * step, a.shape))
    spec = IndexSpec(0, "trusted", distinct=True)
    views.assign(a, (), scatter_set(unwrap(a), indices, cycled(values, indices[0].size), spec))
