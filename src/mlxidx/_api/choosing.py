"""NumPy's functions that read or write by condition."""

from collections.abc import Sequence
from typing import Any, Literal

import mlx.core as mx
import numpy as np

from mlxidx._api import indexing, manipulation, routines, searching
from mlxidx._api.data_types import Casting
from mlxidx._api.interchange import asarray
from mlxidx._api.joining import promoted
from mlxidx._api.options import require_cast, stored
from mlxidx._array import views
from mlxidx._array.array import Array
from mlxidx._autodiff import selection
from mlxidx._base import dtypes, promotion
from mlxidx._base.convert import as_array, cast, common
from mlxidx._boundary.markers import ArrayLike, Operand, Target, Unconverted
from mlxidx._boundary.public import complex128_by, public
from mlxidx._indexing.access import fitted
from mlxidx._mlx.objects import unwrap


def choose(a: Any, choices: Any, out: Any = None, mode: Literal["raise", "wrap", "clip"] = "raise") -> Array:
    """For each element, that of `choices[a]`. All broadcast together. Only "raise" waits for `a`."""
    if hasattr(choices, "shape"):
        table = asarray(choices)
    else:
        table = manipulation.stack(manipulation.broadcast_arrays(*promoted(list(choices))))
    index = routines.ravel_multi_index([a], len(table), mode)
    shape = manipulation.broadcast_shapes(index.shape, table.shape[1:])
    if table.ndim == 1:
        return stored(indexing.take(table, index, mode="clip"), out)
    table = table.reshape(len(table), *[1] * (len(shape) + 1 - table.ndim), *table.shape[1:])
    picked = indexing.take_along_axis(table, manipulation.broadcast_to(index, (1, *shape)), axis=0, mode="clip")
    return stored(picked.reshape(shape, copy=True), out)


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Array:
    """For each element, the choice of the first condition that holds, or else `default`."""
    if not len(condlist) == len(choicelist) > 0:
        raise ValueError(f"got {len(condlist)} conditions and {len(choicelist)} choices; give as many, and at least 1")
    *choices, result = promoted([*choicelist, default])
    for condition, choice in reversed(list(zip(map(asarray, condlist), choices, strict=True))):
        if condition.dtype != mx.bool_:
            raise TypeError(f"a condition must have dtype bool, not {dtypes.name_of(condition.dtype)}")
        result = searching.where(condition, choice, result)
    return result


def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Array:
    """Select the entries along `axis` where the vector `condition` is true. Waits for their number."""
    return stored(indexing.compress(condition, a, axis), out)


def extract(condition: Any, arr: Any) -> Array:
    """The elements of `arr` where `condition` is nonzero, both flattened. Waits for their number."""
    return indexing.compress(manipulation.reshape(condition, (-1,)), arr)


def _mask_for(x: mx.array, mask: mx.array) -> mx.array:
    if mask.size != x.size:
        raise ValueError(f"the mask has {mask.size} elements, but the array has {x.size}")
    return mx.reshape(cast(mask, mx.bool_), x.shape)


@public
def place(arr: Target, mask: ArrayLike, vals: Unconverted) -> None:
    """Write `vals` in turn, repeated as needed, where `mask` is true. Waits for the number of such places."""
    positions, values = routines.flatnonzero(_mask_for(arr, mask)), as_array(vals, arr.dtype)  # Waits.
    if positions.size and not values.size:
        raise ValueError(f"cannot fill {positions.size} places from an empty array")
    indexing.put(arr, positions, values)


@public
def putmask(a: Target, /, mask: ArrayLike, values: Unconverted) -> None:
    """Where `mask` is true, write the element at the same flat position of `values`, repeated as needed."""
    chosen, written = _mask_for(a, mask), as_array(values, a.dtype)
    if written.size and a.size:
        written = indexing.cycled(written, a.size)
        views.assign(
            a, (), selection.where(chosen, mx.reshape(written, a.shape) if written.ndim else written, unwrap(a))
        )


@public
@complex128_by(np.copyto)
def copyto(dst: Target, src: Operand, casting: Casting = "same_kind", where: Operand = True) -> None:
    """Write `src`, broadcast, to `dst` wherever the mask `where` is true."""
    require_cast(src.dtype if isinstance(src, mx.array) else promotion.result_dtype(dst, src), dst.dtype, casting)
    values = fitted(common(src, dtype=dst.dtype)[0], dst.shape)
    if where is not True:
        mask = as_array(where)
        require_cast(mask.dtype, mx.bool_, "safe")
        values = selection.where(mx.broadcast_to(mask, dst.shape), values, unwrap(dst))
    views.assign(dst, (), values)
