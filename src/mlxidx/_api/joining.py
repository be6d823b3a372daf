"""NumPy's functions that join arrays, and those that split them into views."""

import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._api import data_types, manipulation
from mlxidx._api.data_types import Casting
from mlxidx._api.interchange import asarray
from mlxidx._api.options import require_cast, stored
from mlxidx._api.shapes import with_axes
from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion
from mlxidx._base.axes import Shape, is_several, single_axis
from mlxidx._base.convert import common
from mlxidx._boundary.markers import ArrayLike, ArrayLikes
from mlxidx._boundary.public import complex128_by, public


def _converted(arrays: Any, dtype: Any, casting: Casting, out: Any = None) -> Any:
    """The arrays in the dtype that `dtype` or `out` asks for."""
    if (dtype is out is None and casting == "same_kind") or isinstance(arrays, Iterator):
        return arrays  # An iterator is refused later.
    if dtype is not None and out is not None:
        raise TypeError("give out or dtype, not both")
    sources = [asarray(x).dtype for x in arrays]
    wanted = getattr(out, "dtype", dtype)
    target = promotion.result_dtype(*sources) if wanted is None else dtypes.as_dtype(wanted)
    for source in sources:
        require_cast(source, target, casting)
    return [asarray(x, dtype=target) for x in arrays]


def concatenate(
    arrays: Any, /, axis: int | None = 0, out: Any = None, *, dtype: Any = None, casting: Casting = "same_kind"
) -> Array:
    """Join arrays along an existing axis, or flattened if `axis` is None."""
    if axis is dtype is out is None and casting == "same_kind" and isinstance(arrays, (list, tuple)):
        arrays = promoted(arrays)  # Python's numbers may be among them.
    return stored(manipulation.concat(_converted(arrays, dtype, casting, out), axis=axis), out)


concat = concatenate


def stack(arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None, casting: Casting = "same_kind") -> Array:
    """Join arrays of one shape along a new axis."""
    return stored(manipulation.stack(_converted(arrays, dtype, casting, out), axis=axis), out)


def _join(arrays: Sequence[mx.array], shaped: Callable[[Shape], Shape], axis: int) -> mx.array:
    # The dtype comes first, because a list that has been reshaped can no longer be read as float64.
    return manipulation.concat([mx.reshape(x, shaped(x.shape)) for x in common(*arrays)], axis=axis)


@public
@complex128_by(np.hstack)
def _hstack(tup: ArrayLikes) -> mx.array:
    return _join(tup, lambda shape: with_axes(shape, 1), 1 if tup and tup[0].ndim > 1 else 0)


@public
@complex128_by(np.vstack)
def _vstack(tup: ArrayLikes) -> mx.array:
    return _join(tup, lambda shape: with_axes(shape, 2), 0)


def hstack(tup: Any, *, dtype: Any = None, casting: Casting = "same_kind") -> Array:
    """Join arrays along the second axis, and vectors end to end."""
    return _hstack(_converted(tup, dtype, casting))


def vstack(tup: Any, *, dtype: Any = None, casting: Casting = "same_kind") -> Array:
    """Join arrays along the first axis. A vector counts as a row."""
    return _vstack(_converted(tup, dtype, casting))


@public
def dstack(tup: ArrayLikes) -> mx.array:
    """Join arrays along the third axis, after `atleast_3d`."""
    return _join(tup, lambda shape: with_axes(shape, 3), 2)


@public
def column_stack(tup: ArrayLikes) -> mx.array:
    """Join arrays along the second axis. A vector counts as a column."""
    return _join(tup, lambda shape: (*shape, 1, 1)[: max(len(shape), 2)], 1)


@public
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> mx.array:
    """`arr` followed by `values` along `axis`, or both flattened."""
    return manipulation.concat(common(arr, values), axis=axis)


def _leaves(blocks: Any, path: str) -> tuple[list[Any], int]:
    """The arrays in nested lists, and the depth at which all of them lie."""
    if isinstance(blocks, tuple):
        raise TypeError(f"{path} is a tuple; only lists arrange blocks")
    if not isinstance(blocks, list):
        return [blocks], 0
    if not blocks:
        raise ValueError(f"the list at {path} cannot be empty")
    found = [_leaves(item, f"{path}[{place}]") for place, item in enumerate(blocks)]
    if len(depths := {depth for _, depth in found}) > 1:
        raise ValueError(f"list depths are mismatched in {path}: its items have depths {sorted(depths)}")
    return [leaf for leaves, _ in found for leaf in leaves], depths.pop() + 1


def promoted(values: Sequence[Any], *, weak: bool = True) -> list[Array]:
    """The values as arrays of their common dtype. If `weak`, Python's numbers count only by their kind."""
    if not values:
        return []
    read = [value if weak and type(value) in (int, float, complex) else asarray(value) for value in values]
    dtype = data_types.result_type(*read)
    # A list is read anew, to keep its digits in float64.
    return [
        x if getattr(x, "dtype", None) == dtype else asarray(value, dtype=dtype)
        for x, value in zip(read, values, strict=True)
    ]


def block(arrays: Any) -> Array:
    """Assemble nested lists of blocks. The innermost lists are joined along the last axis."""
    leaves, depth = _leaves(arrays, "arrays")
    parts = promoted(leaves, weak=False)
    ndim, remaining = max(depth, *(x.ndim for x in parts)), iter(parts)

    def assemble(blocks: Any, axis: int) -> Array:
        if axis:
            return manipulation.concat([assemble(item, axis + 1) for item in blocks], axis=axis)
        x = next(remaining)
        return x if x.ndim == ndim else x.reshape((1,) * (ndim - x.ndim) + x.shape)

    return assemble(arrays, -depth) if depth else asarray(arrays, copy=True)


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of equal parts along `axis`, or of the parts between the given indices."""
    return asarray(ary).split(indices_or_sections, axis)


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """`split`, but the first parts are longer by one if the parts cannot be equal."""
    x = asarray(ary)
    if is_several(indices_or_sections):
        return x.split(indices_or_sections, axis)
    if (sections := operator.index(indices_or_sections)) < 1:
        raise ValueError(f"the number of parts must be at least 1, not {sections}")
    length, longer = divmod(x.shape[single_axis(axis, x.ndim)], sections)
    return x.split(list(accumulate(length + (part < longer) for part in range(sections - 1))), axis)


def _with_at_least(ary: Any, ndim: int, name: str) -> Array:
    x = asarray(ary)
    if x.ndim < ndim:
        raise ValueError(f"{name} needs {ndim} or more axes, but the shape is {x.shape}")
    return x


def hsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """`split` along the second axis, or of a vector."""
    x = _with_at_least(ary, 1, "hsplit")
    return x.split(indices_or_sections, min(x.ndim - 1, 1))


def vsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """`split` along the first of two or more axes."""
    return _with_at_least(ary, 2, "vsplit").split(indices_or_sections, 0)


def dsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    return _with_at_least(ary, 3, "dsplit").split(indices_or_sections, 2)
