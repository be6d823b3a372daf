"""The standard's searching functions, apart from `nonzero`."""

import operator
from typing import Literal, overload

import mlx.core as mx

from mlxidx._api.routines import nonzero
from mlxidx._array.array import Array
from mlxidx._autodiff import selection
from mlxidx._base import dtypes
from mlxidx._base.axes import many_axes, single_axis
from mlxidx._base.convert import INTEGER_RANGE, as_array, cast, common
from mlxidx._boundary.markers import (
    ArrayLike,
    Operand,
)
from mlxidx._boundary.public import present, public
from mlxidx._boundary.recorded import recorded
from mlxidx._indexing import facts, intervals
from mlxidx._indexing.primitives import gather
from mlxidx._indexing.spec import IndexSpec
from mlxidx._kernels import float64
from mlxidx._mlx.buffers import COPY_BYTES
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tape import adjust, step
from mlxidx._mlx.tracing import is_evaluated
from mlxidx._ops.elementwise.comparison import compare, lack_exact_dtype, nearest, searchable
from mlxidx._ops.ordering import sorting
from mlxidx._ops.reductions.summation import total


def _arg_min_max(x: mx.array, axis: int | None, keepdims: bool, largest: bool) -> mx.array:
    if axis is not None:
        axis = single_axis(axis, x.ndim)
        index, length = sorting.arg_min_max(x, axis, keepdims, largest), x.shape[axis]
    else:
        index, length = sorting.arg_min_max(step(mx.flatten, x), 0, False, largest), x.size
        index = mx.reshape(index, (1,) * x.ndim) if keepdims else index
    index = adjust(facts.note, index, 0, length - 1)
    # What NumPy has found holds nothing of `x`. `@public` would make it lazy again, to give it memory of its own.
    return present(index) if x.nbytes > COPY_BYTES and backend() == "cpu" and is_evaluated(index) else index


@recorded
@public
def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> mx.array:
    """The index of the first NaN, or else of the first maximum."""
    return _arg_min_max(x, axis, keepdims, largest=True)


@recorded
@public
def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> mx.array:
    """The index of the first NaN, or else of the first minimum."""
    return _arg_min_max(x, axis, keepdims, largest=False)


@public
def count_nonzero(x: ArrayLike, /, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False) -> mx.array:
    """The number of nonzero elements. NaN is nonzero."""
    return total(cast(mx.stop_gradient(x), mx.bool_), many_axes(axis, x.ndim), keepdims, mx.int64)


@public
def searchsorted(
    x1: ArrayLike, x2: Operand, /, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> mx.array:
    """Where `x2` belongs in the ascending vector `x1`. Waits for `sorter`, to check its range."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    if x1.ndim != 1:
        raise ValueError(f"the sorted array must have one axis, but its shape is {x1.shape}")
    if sorter is not None:
        if sorter.dtype not in dtypes.INTEGRAL:
            raise TypeError(f"sorter must hold integers, not {dtypes.name_of(sorter.dtype)}")
        if sorter.shape != x1.shape:
            raise ValueError(f"sorter has shape {sorter.shape}, but the sorted array has shape {x1.shape}")
        x1 = gather(x1, [sorter], IndexSpec(0, "raise"))  # Waits.
    if isinstance(x2, int) and x1.dtype in dtypes.INTEGRAL and int(x2) not in INTEGER_RANGE[x1.dtype]:
        x2 = as_array(x2)
    if isinstance(x2, mx.array) and lack_exact_dtype(x1, x2):
        near = nearest(x2, x1.dtype)
        is_before = compare(operator.le if side == "left" else operator.lt, x2, near)
        points = mx.where(is_before, *(sorting.insertion_points(x1, near, end) for end in ("left", "right")))
    else:
        ascending, values = searchable(x1, x2)
        points = sorting.insertion_points(ascending, values, side)
    return facts.note(points, 0, x1.size)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: Operand, x2: Operand, /) -> Array: ...
@recorded
@public
def where(
    condition: ArrayLike, x1: Operand | None = None, x2: Operand | None = None, /
) -> mx.array | tuple[mx.array, ...]:
    """`x1` where `condition` is nonzero and `x2` elsewhere. Without those two it is `nonzero(condition)`."""
    if x1 is None and x2 is None:
        return nonzero(condition)  # Waits.
    if x1 is None or x2 is None:
        raise ValueError("either both or neither of x1 and x2 should be given")
    chosen, otherwise = common(x1, x2)
    choose = float64.where if chosen.dtype == mx.float64 else selection.where
    return intervals.noted(step(choose, cast(condition, mx.bool_), chosen, otherwise), intervals.either, x1, x2)
