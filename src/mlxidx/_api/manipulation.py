"""The standard's manipulation functions. Those that give views in NumPy give write-through views."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._api.interchange import asarray
from mlxidx._array.array import Array, view_of, wrap
from mlxidx._array.families import can_reshape
from mlxidx._array.scalars import as_mutable
from mlxidx._array.steps import BROADCAST, PERMUTE, RESHAPE, SELECT
from mlxidx._base.axes import Shape, as_shape, integers, many_axes, single_axis
from mlxidx._base.convert import as_array, common
from mlxidx._base.device import check_size
from mlxidx._boundary.markers import ArrayLike, ArrayLikes, Viewed
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._indexing.basic import Basic
from mlxidx._mlx.exposure import adopted
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.shapeless import guarded, is_unguarded
from mlxidx._mlx.tape import step


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that `shapes` broadcast to."""
    checked = tuple(map(as_shape, shapes))
    try:
        return mx.broadcast_shapes((), *checked)
    except ValueError:
        raise ValueError(f"the shapes {', '.join(map(str, checked))} cannot be broadcast together") from None


@recorded
@public
def broadcast_to(x: Viewed, /, shape: int | tuple[int, ...]) -> mx.array:
    """A read-only view of `x` with the given shape."""
    return view_of(x, BROADCAST, shape)


def broadcast_arrays(*arrays: Any) -> tuple[Array, ...]:
    """The arrays with their common shape: each as it is if it has that shape, else as a read-only view."""
    # One call for each array, so that a float64 or complex128 one does not decide where the others go.
    ours = [asarray(x) for x in arrays]
    shape = broadcast_shapes(*(x.shape for x in ours))
    if is_unguarded():  # At replay any of them may have to stretch.
        stretched = partial(mx.broadcast_arrays, *map(as_array, ours))
        return guarded("broadcast_arrays", lambda: tuple(broadcast_to(x, shape) for x in ours), ours, stretched)
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in ours)


def _without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]


def _first_shape(arrays: Sequence[mx.array]) -> Shape:
    if not arrays:
        raise ValueError("need at least 1 array to join, and got 0")
    return arrays[0].shape


@recorded
@public
def concat(arrays: ArrayLikes, /, *, axis: int | None = 0) -> mx.array:
    """Join arrays along an existing axis, or flattened if `axis` is None."""
    if axis is None:
        arrays, axis = [mx.reshape(x, as_shape(x.size)) for x in arrays], 0
    shape = _first_shape(arrays)
    axis = single_axis(axis, len(shape))
    for x in arrays:
        if x.ndim != len(shape) or _without(x.shape, axis) != _without(shape, axis):
            raise ValueError(f"cannot join shapes {shape} and {x.shape}: they may differ only along axis {axis}")
    parts = common(*arrays)
    check_size((*shape[:axis], sum(x.shape[axis] for x in parts), *shape[axis + 1 :]), parts[0].dtype)
    return step(mx.concatenate, parts, axis)


@recorded
@public
def stack(arrays: ArrayLikes, /, *, axis: int = 0) -> mx.array:
    """Join arrays of one shape along a new axis."""
    shape = _first_shape(arrays)
    for x in arrays:
        if x.shape != shape:
            raise ValueError(f"cannot stack shapes {shape} and {x.shape}: they must be the same")
    return step(mx.stack, common(*arrays), single_axis(axis, len(shape) + 1))


@public
def unstack(x: Viewed, /, *, axis: int = 0) -> tuple[mx.array, ...]:
    """The slices of `x` along `axis`. As with iteration they are views, unless `x` is a vector."""
    axis = single_axis(axis, x.ndim)
    keys: list[Basic] = [(*map(range, x.shape[:axis]), index) for index in range(x.shape[axis])]
    return tuple(view_of(x, SELECT, key) if x.ndim > 1 else x[key] for key in keys)


@recorded
@public
def expand_dims(x: Viewed, /, axis: int | tuple[int, ...]) -> mx.array:
    """A view with axes of length 1 at the given places of the result."""
    places = integers(axis)
    ndim = x.ndim + len(places)
    shape = list(x.shape)
    for place in sorted(many_axes(places, ndim)):
        shape.insert(place, 1)
    return view_of(x, RESHAPE, tuple(shape))


@recorded
@public
def squeeze(x: Viewed, /, axis: int | tuple[int, ...] | None = None) -> mx.array:
    """A view without the given axes, which must have length 1. None means all such axes."""
    shape = x.shape
    axes = [place for place in many_axes(axis, x.ndim) if axis is not None or shape[place] == 1]
    for place in axes:
        if shape[place] != 1:
            raise ValueError(f"cannot squeeze axis {place} of shape {shape}: its length must be 1")
    return view_of(x, RESHAPE, tuple(extent for place, extent in enumerate(shape) if place not in axes))


@public
def flip(x: Viewed, /, axis: int | tuple[int, ...] | None = None) -> mx.array:
    """A view with the given axes reversed, by default all."""
    axes = many_axes(axis, x.ndim)
    key = tuple(range(extent)[:: -1 if place in axes else 1] for place, extent in enumerate(x.shape))
    return view_of(x, SELECT, key)


@recorded
@public
@complex128_by(np.transpose)
def permute_dims(x: Viewed, /, axes: Sequence[int] | None = None) -> mx.array:
    """A view whose axis `i` is axis `axes[i]` of `x`. By default the axes are reversed."""
    order = many_axes(range(x.ndim)[::-1] if axes is None else axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"axes {axes} must name each of the array's {x.ndim} axes once")
    return view_of(x, PERMUTE, order)


@recorded
@public
def moveaxis(x: Viewed, source: int | tuple[int, ...], destination: int | tuple[int, ...]) -> mx.array:
    """A view with the `source` axes at `destination`, and the others in their order."""
    moved = many_axes(integers(source), x.ndim, "source")
    places = many_axes(integers(destination), x.ndim, "destination")
    if len(moved) != len(places):
        raise ValueError(f"source {source} and destination {destination} must have the same number of axes")
    arrivals = dict(zip(places, moved, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in moved)
    return view_of(x, PERMUTE, tuple(arrivals[place] if place in arrivals else next(others) for place in range(x.ndim)))


def _resolved(shape: Shape, size: int) -> Shape:
    """`shape` with its -1, if it has one, replaced so that it holds `size` elements."""
    resolved = shape
    if shape.count(-1) == 1 and (others := -math.prod(shape)) > 0:
        resolved = tuple(size // others if extent == -1 else extent for extent in shape)
    if math.prod(resolved) != size or -1 in resolved:
        raise ValueError(f"cannot reshape an array of size {size} into shape {shape}")
    return as_shape(resolved)


@recorded
@public
@complex128_by(np.reshape)
def reshape(x: Viewed, /, shape: int | Sequence[int], order: str = "C", *, copy: bool | None = None) -> mx.array:
    """`x` with another shape, by rows ("C") or columns ("F"): a view where NumPy gives one for a row-major base."""
    if order == "F":
        return permute_dims(reshape(permute_dims(x), integers(shape)[::-1], copy=copy))
    if order != "C":
        raise ValueError(f'order must be "C" or "F", not {order!r}')
    return step(_reshaped, x, _resolved(integers(shape), x.size), copy)


def _reshaped(x: Array, shape: Shape, copy: bool | None) -> Array:
    if not copy and can_reshape(x, shape):
        return view_of(x, RESHAPE, shape)
    if copy is not None and not copy:
        raise ValueError(f"copy=False, but this view of shape {x.shape} cannot take shape {shape} without a copy")
    return as_mutable(wrap(mx.reshape(contiguous(unwrap(adopted(x))), shape)))


@public
def roll(x: ArrayLike, /, shift: int | tuple[int, ...], axis: int | tuple[int, ...] | None = None) -> mx.array:
    """Shift entries cyclically along the given axes, or in the flattened array."""
    shape = x.shape
    if axis is None:
        x, axis = mx.reshape(x, as_shape(x.size)), 0
    shifts, axes = integers(shift), integers(axis)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"shift {shift} and axis {axis} must have the same length, or one of them length 1")
    if len(shifts) != len(axes):
        shifts, axes = shifts * len(axes), axes * len(shifts)
    for amount, place in zip(shifts, axes, strict=True):
        place = single_axis(place, x.ndim)
        if x.size:  # MLX 0.32.5 takes the shift as an int32.
            x = mx.roll(x, amount % x.shape[place], place)
    return mx.reshape(x, shape)


@public
def tile(x: ArrayLike, /, reps: int | tuple[int, ...]) -> mx.array:
    """`x` repeated whole along each axis. The shorter of its shape and `reps` gains leading ones."""
    counts = as_shape(reps)
    counts = (1,) * (x.ndim - len(counts)) + counts
    x = mx.reshape(x, (1,) * (len(counts) - x.ndim) + x.shape)
    shape = tuple(count * extent for count, extent in zip(counts, x.shape, strict=True))
    check_size(shape, x.dtype)
    if 0 in shape:
        return mx.zeros(shape, x.dtype)
    # Axis by axis: MLX 0.32.5 adds an axis for each one repeated, and its CUDA copies hold 10 at most.
    for axis in reversed(range(x.ndim)):
        if counts[axis] > 1:
            x = mx.tile(x, (counts[axis], *[1] * (x.ndim - 1 - axis)))
    return x
