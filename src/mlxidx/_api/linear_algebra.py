"""The linear algebra functions of the main namespace."""

from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._api import diagonals, manipulation, reductions
from mlxidx._api.elementwise.ufunc_options import Casting, read_out, with_options, write_out
from mlxidx._api.options import read_for
from mlxidx._array.array import Array, view_of
from mlxidx._array.steps import PERMUTE
from mlxidx._base.axes import integers, is_several, many_axes, single_axis
from mlxidx._base.convert import common
from mlxidx._boundary.markers import ArrayLike, Viewed
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._ops.linalg import products


@with_options
@recorded
@public
@complex128_by(np.matmul)
def _matmul(x1: ArrayLike, x2: ArrayLike, /) -> mx.array:
    return products.matmul(*common(x1, x2))


def matmul(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None, casting: Casting = "same_kind") -> Array:
    """The matrix product. Integers are exact and wrap around; float32 keeps its accuracy on a GPU."""
    if out is dtype is None and casting == "same_kind":
        return _matmul(x1, x2)
    result, out = _matmul(x1, x2, dtype=dtype, casting=casting), read_out(out)
    if out is None:
        return result
    # Only the axes of the batch broadcast.
    core = (np.ndim(x1) > 1) + (np.ndim(x2) > 1)
    if out.shape[max(out.ndim - core, 0) :] != result.shape[result.ndim - core :]:
        raise ValueError(f"out has shape {out.shape}, but the product has shape {result.shape}")
    return write_out(result, out, True, casting)


@recorded
@public
def matrix_transpose(x: Viewed, /) -> Array:
    """A view with the last two axes exchanged."""
    if x.ndim < 2:
        raise ValueError(f"a matrix transpose needs at least two axes, but the shape is {x.shape}")
    return view_of(x, PERMUTE, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


@public
@complex128_by(np.tensordot)
def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> mx.array:
    """Contract the given pairs of axes, or the last `axes` of `x1` with the first of `x2`."""
    if is_several(axes):
        first, second = axes
    elif 0 <= (count := integers(axes)[0]) <= min(x1.ndim, x2.ndim):
        first, second = range(-count, 0), range(count)
    else:
        raise ValueError(f"cannot contract {axes} axes; the range is 0 to {min(x1.ndim, x2.ndim)}")
    a, b = common(x1, x2)
    return products.contract(a, b, many_axes(first, a.ndim), many_axes(second, b.ndim))


@public
@complex128_by(np.vecdot)
def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> mx.array:
    """The dot product of the vectors along `axis`, with `x1` conjugated."""
    a, b = (mx.moveaxis(x, single_axis(axis, x.ndim), -1) for x in common(x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the vectors along axis {axis} have different lengths, {a.shape[-1]} and {b.shape[-1]}")
    return products.dot(mx.conj(a), b, -1)


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Array:
    """The sum of a diagonal of two axes, by default the first two."""
    return reductions.sum(diagonals.diagonal(read_for(a, dtype, None), offset, axis1, axis2), -1, dtype, out)


def diagflat(v: Any, k: int = 0) -> Array:
    """A matrix with the elements of `v` on diagonal `k`."""
    return diagonals.diag(manipulation.reshape(v, (-1,)), k)
