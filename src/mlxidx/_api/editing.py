"""NumPy's `insert` and `delete`."""

from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._api import creation, indexing, manipulation, routines, searching, sorting, statistics
from mlxidx._api.interchange import asarray
from mlxidx._array.array import Array
from mlxidx._base.axes import single_axis
from mlxidx._indexing import bounds
from mlxidx._indexing.key import index_array


def _lines(arr: Any, axis: int | None) -> tuple[Array, int]:
    x = asarray(arr)
    return (x.reshape(-1), 0) if axis is None else (x, single_axis(axis, x.ndim))


def _is_integer(obj: Any) -> bool:
    return isinstance(obj, (int, np.integer)) and not isinstance(obj, bool)


def _bad_place(index: int, length: int) -> IndexError:
    return IndexError(f"index {index} is out of bounds for an axis of length {length}")


def _require_place(index: int, length: int, last: int) -> None:
    if not -length <= index <= last:
        raise _bad_place(index, length)


def _replaced(x: Array, axis: int, start: int, stop: int, *middle: Array) -> Array:
    before = (slice(None),) * axis
    return manipulation.concat([x[(*before, slice(start))], *middle, x[(*before, slice(stop, None))]], axis=axis)


def delete(arr: Any, obj: Any, axis: int | None = None) -> Array:
    """A copy without the entries at `obj` along `axis`, or of the flattened array. An array `obj` is waited for."""
    x, axis = _lines(arr, axis)
    length = x.shape[axis]
    if _is_integer(obj):
        _require_place(obj, length, length - 1)
        obj = slice(int(obj), int(obj) + 1 or None)
    kept, count = creation.ones(length, mx.bool_), None
    if isinstance(obj, slice):
        dropped = range(length)[obj]
        if dropped.step == 1:
            return _replaced(x, axis, dropped.start, dropped.start + len(dropped))
        count = length - len(dropped)
    elif (obj := asarray(index_array(obj))).dtype == mx.bool_ and obj.shape != (length,):
        raise ValueError(f"a mask must have shape {(length,)}, like the axis, not {obj.shape}")
    kept[obj] = False
    return indexing.take(x, routines.nonzero(kept, size=count)[0], axis=axis, mode="clip")  # Waits.


def _gaps(obj: Any, length: int) -> Array:
    """The places before which `insert` puts its values, counted from the front."""
    index = asarray(index_array(obj))
    if index.ndim > 1 or (index.dtype == mx.bool_ and not index.ndim):
        raise ValueError(f"insert takes an integer or a vector as its index, not {index.dtype} of shape {index.shape}")
    if index.dtype == mx.bool_:
        index = routines.flatnonzero(index)  # Waits.
    bounds.require_within(index, -length, length, lambda place: _bad_place(place, length))  # Waits.
    index = index.astype(mx.int64)
    return searching.where(index < 0, index + length, index)


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    """A copy with `values` before the entries at `obj` along `axis`, or of the flattened array."""
    x, axis = _lines(arr, axis)
    length, added = x.shape[axis], asarray(values, dtype=x.dtype)
    gaps = None
    if _is_integer(obj):
        _require_place(obj, length, length)
    else:
        gaps = creation.arange(*obj.indices(length)) if isinstance(obj, slice) else _gaps(obj, length)

    def zeros(count: int) -> Array:
        return creation.zeros((*x.shape[:axis], count, *x.shape[axis + 1 :]), x.dtype)

    if gaps is None or gaps.size == 1:  # Any number of entries may go in one place.
        added = added.reshape((1,) * (x.ndim - added.ndim) + added.shape)
        if gaps is None or gaps.ndim == 0:
            added = manipulation.moveaxis(added, 0, axis)
        if gaps is None:
            middle = zeros(added.shape[axis])
            middle[...] = added
            return _replaced(x, axis, obj, obj, middle)
        places = gaps + creation.arange(added.shape[axis])
    else:
        places = gaps + sorting.argsort(sorting.argsort(gaps))
    # Each old entry moves back by the number of new ones before it.
    is_old = creation.ones(length + places.size, mx.bool_).at[places].set(False, mode="drop")
    sources = statistics.cumulative_sum(is_old, dtype=mx.int32) - 1
    result = indexing.take(x, sources, axis=axis, mode="clip") if length else zeros(places.size)
    result[(*[slice(None)] * axis, places)] = added
    return result
