"""The standard's utility functions."""

import operator
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._api.elementwise.operands import as_arrays
from mlxidx._base.axes import many_axes, single_axis
from mlxidx._boundary.markers import (
    ArrayLike,
    Operand,
)
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._ops.reductions.summation import part, truth


@recorded
@public
def all(x: ArrayLike, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> mx.array:
    """Whether every element is nonzero. NaN is nonzero."""
    return truth(x, many_axes(axis, x.ndim), keepdims, every=True)


@recorded
@public
def any(x: ArrayLike, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> mx.array:
    """Whether some element is nonzero. NaN is nonzero."""
    return truth(x, many_axes(axis, x.ndim), keepdims, every=False)


def _host_diff(x: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    ends = {name: end for name, end in (("prepend", prepend), ("append", append)) if end is not None}
    return np.diff(x, n, axis, **ends)


@public
@complex128_by(_host_diff)
def diff(
    x: ArrayLike, /, n: int = 1, axis: int = -1, prepend: Operand | None = None, append: Operand | None = None
) -> mx.array:
    """The `n`-th forward difference. Bools give whether neighbours differ; a scalar end is broadcast."""
    if operator.index(n) < 0:
        raise ValueError(f"n is {n}, but the order of a difference is at least 0")
    axis = single_axis(axis, x.ndim)
    if prepend is not None or append is not None:
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        pieces = as_arrays(*(piece for piece in (prepend, x, append) if piece is not None))
        x = mx.concatenate([piece if piece.ndim else mx.broadcast_to(piece, edge) for piece in pieces], axis)
    for _ in range(min(n, x.shape[axis])):
        later, earlier = part(x, axis, 1, None), part(x, axis, 0, x.shape[axis] - 1)
        x = mx.not_equal(later, earlier) if x.dtype == mx.bool_ else later - earlier
    return x
