"""Indexing by the sizes at replay, for `mx.compile(shapeless=True)`. The arguments have been checked.

MLX 0.32.5 replays only the gather along an axis without a stale size. Only our `compile` can refuse an index;
under MLX's a bad read gives the fill value and a bad write is dropped.

Each function returns None for what it cannot serve.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._autodiff import selection
from mlxidx._base import dtypes
from mlxidx._base.axes import MAX_EXTENT
from mlxidx._base.checks import verify
from mlxidx._base.convert import as_array, cast
from mlxidx._indexing.bounds import default_fill, index_error
from mlxidx._mlx.shapeless import extent, places, reduced, spread


def _judge(axis: int, is_bad: NDArray[Any], index: NDArray[Any], length: NDArray[Any]) -> None:
    if is_bad.any():
        raise index_error(index[is_bad][0], axis, int(length))


def _resolved(given: mx.array, length: mx.array, axis: int, mode: str) -> tuple[mx.array, mx.array]:
    """The index within the axis, and whether it counts as being there."""
    index = given
    if index.dtype == mx.uint64:  # From 2**63 these would turn negative.
        index = index % cast(length, mx.uint64) if mode == "wrap" else mx.minimum(index, MAX_EXTENT)
    index = cast(index, mx.int64)
    if mode == "wrap":
        index = index % length
    elif mode != "clip":
        index = mx.where(index < 0, index + length, index)
    inside = mx.clip(index, 0, length - 1)
    if mode == "raise":
        verify(partial(_judge, axis), inside != index, given, length)
    return inside, mx.array(True) if mode == "clip" else inside == index


def _filled(is_inside: mx.array, values: mx.array, fill_value: Any) -> mx.array:
    fill = as_array(default_fill(values.dtype) if fill_value is None else fill_value, values.dtype)
    return selection.where(is_inside, values, fill)


def take_along_axis(x: mx.array, index: mx.array, axis: int, mode: str, fill_value: Any) -> mx.array:
    """One entry along `axis` for each of `index`, which has the rank of `x`."""
    index, is_inside = _resolved(index, extent(x, axis), axis, mode)
    return _filled(is_inside, mx.take_along_axis(x, index, axis), fill_value)


def _last_of_equals(index: mx.array, axis: int) -> tuple[mx.array, mx.array]:
    """`index` sorted along `axis`, and for each entry the last place at which its value stood."""
    order = mx.argsort(index, axis)
    ordered, place = mx.take_along_axis(index, order, axis), places(index, axis)
    last = cast(extent(index, axis), mx.int32) - 1
    following = mx.take_along_axis(ordered, mx.minimum(place + 1, last), axis)
    run_end = mx.cummin(mx.where(ordered == following, last, place), axis, reverse=True)
    return ordered, cast(mx.take_along_axis(order, run_end, axis), mx.int32)


def put_along_axis(x: mx.array, index: mx.array, values: mx.array, axis: int, mode: str) -> mx.array:
    """`x` with `values` at `index`, which has its rank. Repeated indices all bring the last value, so any may win."""
    length = extent(x, axis)
    index, is_inside = _resolved(index, length, axis, mode)
    ordered, winners = _last_of_equals(mx.where(is_inside, index, length), axis)
    # Places are scattered, since a GPU cannot scatter 8 bytes. One more takes what is dropped.
    unset = spread(mx.array(-1, mx.int32), x)
    unset = mx.concatenate([unset, reduced(mx.max, unset, [axis], True)], axis)
    sources = mx.take_along_axis(mx.put_along_axis(unset, ordered, winners, axis), places(x, axis), axis)
    return selection.where(sources < 0, x, mx.take_along_axis(spread(values, index), mx.maximum(sources, 0), axis))


def take(x: mx.array, indices: dict[int, mx.array], position: int, mode: str, fill_value: Any = None) -> mx.array:
    """`x` at an index for each of some axes. The axes of the broadcast indices stand at `position` in the result."""
    flat, is_inside = mx.array(0, mx.int64), mx.array(True)
    for axis, index in indices.items():
        length = extent(x, axis)
        index, is_there = _resolved(index, length, axis, mode)
        flat, is_inside = flat * length + index, mx.logical_and(is_inside, is_there)
    rest = [axis for axis in range(x.ndim) if axis not in indices]
    rows = mx.flatten(mx.transpose(x, [*indices, *rest]), 0, len(indices) - 1)
    rank = flat.ndim
    # Axis `rank` is the one that is gathered. The index has length 1 there, so any shape of it broadcasts.
    flat, is_inside = (mx.expand_dims(y, range(-rows.ndim, 0)) for y in (flat, is_inside))
    picked = _filled(is_inside, mx.take_along_axis(mx.expand_dims(rows, range(rank)), flat, rank), fill_value)
    others = list(range(rank, rank + len(rest)))
    return mx.transpose(mx.squeeze(picked, rank), [*others[:position], *range(rank), *others[position:]])


def _is_whole(entry: Any) -> bool:
    return isinstance(entry, slice) and entry.start is None and entry.stop is None and entry.step is None


def _split(x: mx.array, key: Any) -> tuple[mx.array, dict[int, mx.array], int] | None:
    """`x` with the key's new axes, the integers or arrays of them for each axis, and the place of their result."""
    entries: Sequence[Any] = key if isinstance(key, tuple) else (key,)
    spare = x.ndim - sum(entry is not None and entry is not ... for entry in entries)
    indices, new_axes, advanced, axis = {}, [], [], 0
    for place, entry in enumerate(entries):
        if entry is None:
            new_axes.append(axis)
        elif isinstance(entry, (int, list, np.integer, np.ndarray, mx.array)):
            indices[axis] = as_array(entry)
            advanced.append(place)
            if indices[axis].dtype not in dtypes.INTEGRAL:
                return None
        elif entry is not ... and not _is_whole(entry):
            return None
        axis += spare if entry is ... else 1
    is_adjacent = advanced and advanced[-1] - advanced[0] < len(advanced)
    return mx.expand_dims(x, new_axes), indices, min(indices) if is_adjacent else 0


def read(x: mx.array, key: Any) -> mx.array | None:
    """`x[key]`, for a key of integers, arrays of them, whole axes and new ones."""
    if (parts := _split(x, key)) is None:
        return None
    return take(*parts, "raise") if parts[1] else parts[0]


def written(x: mx.array, key: Any, value: Any) -> mx.array | None:
    """`x` after `x[key] = value`, for a key of integers and whole axes, or for a mask and one value."""
    values = as_array(value, x.dtype)
    if isinstance(key, mx.array) and key.dtype == mx.bool_ and not values.ndim:
        return selection.where(mx.expand_dims(key, range(key.ndim, x.ndim)), values, x)
    if (parts := _split(x, key)) is None or parts[0].ndim > x.ndim or any(i.ndim for i in parts[1].values()):
        return None
    indices, kept = parts[1], x.ndim - len(parts[1])
    if values.ndim > kept:
        return None
    values = mx.expand_dims(mx.expand_dims(values, range(kept - values.ndim)), list(indices))
    is_chosen = spread(mx.array(True), x)
    for axis, index in indices.items():
        index, is_inside = _resolved(index, extent(x, axis), axis, "raise")
        is_chosen = mx.logical_and(is_chosen, mx.logical_and(is_inside, places(x, axis) == index))
    return selection.where(is_chosen, values, x)
