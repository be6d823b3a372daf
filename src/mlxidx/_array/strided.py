"""Reading and replacing the elements at a layout, with operations that every transform can follow.

`mx.as_strided` only reads, and has no rule for vmap. So a layout is restated as slices of a reshaped root. The few that
no slices can express, and those whose offset is traced, go by index arrays.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import mlx.core as mx

from mlxidx._array.layout import Layout, Term, row_major_strides
from mlxidx._base.axes import MAX_EXTENT, Shape, as_shape
from mlxidx._base.convert import from_pairs, scalar
from mlxidx._base.dtypes import UNSIGNED_OF_SIZE
from mlxidx._indexing import bounds
from mlxidx._indexing.basic import Basic, replace, select
from mlxidx._indexing.primitives import gather, scatter_set
from mlxidx._indexing.rows import per_row, unravel
from mlxidx._indexing.spec import IndexSpec
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.memory import contiguous


def as_bits(x: mx.array, dtype: mx.Dtype) -> mx.array:
    """The bytes of `x` as `dtype`, which stretches or shrinks the last axis. Any nonzero byte is True."""
    if x.ndim:  # MLX 0.32.5 lets the new length overflow.
        as_shape(x.shape[-1] * x.itemsize // dtype.size)
    if dtype == mx.bool_ != x.dtype:
        return as_bits(x, mx.uint8) != 0
    # MLX 0.32.5 misreads a reversed or broadcast array when the item size changes.
    return mx.view(x if x.itemsize == dtype.size else contiguous(x), dtype)


class _Axes(NamedTuple):
    """The axes of a layout that move, the slowest first."""

    order: Shape
    runs: tuple[tuple[int, int], ...]  # A length and a stride in items for each, or for several that join evenly.
    low: int  # The least position, from the offset.


@lru_cache(maxsize=1024)
def _moving_axes(shape: Shape, strides: Shape, root_shape: Shape) -> _Axes:
    order = sorted((axis for axis, n in enumerate(shape) if n > 1 and strides[axis]), key=lambda a: -abs(strides[a]))
    is_huge = math.prod(root_shape) > MAX_EXTENT
    runs: list[tuple[int, int]] = []
    for axis in order:
        joins = runs and runs[-1][1] == shape[axis] * strides[axis] and not is_huge
        runs.append((shape[axis] * (runs.pop()[0] if joins else 1), strides[axis]))
    if is_huge:  # Its own axes stay apart, since one axis cannot hold them.
        runs = sorted(runs + [(1, step) for step in row_major_strides(root_shape, 1)], key=lambda run: -abs(run[1]))
    return _Axes(tuple(order), tuple(runs), sum((n - 1) * min(stride, 0) for n, stride in runs))


def _as_slices(size: int, axes: _Axes, offset: int) -> tuple[Shape, Basic] | None:
    """A shape for the root and a key into it that select the layout's elements, with `axes` in their order."""
    shape, key = [], []
    position, span = offset + axes.low, sum((n - 1) * abs(stride) for n, stride in axes.runs)
    for n, stride in axes.runs:
        block = math.gcd(size, stride)
        start, position = divmod(position, block)
        step, span = abs(stride) // block, span - (n - 1) * abs(stride)
        if position + span >= block or size // block > MAX_EXTENT:
            return None
        shape.append(size // block)
        key.append(range(start, start + n * step, step)[:: 1 if stride > 0 else -1])
        size = block
    return ((*shape, size), (*key, position)) if size > 1 else (tuple(shape), tuple(key))


def _as_indices(shape: Shape, layout: Layout) -> tuple[list[mx.array], IndexSpec]:
    positions, is_bad = scalar(layout.offset, mx.int64), mx.array(False)
    for index, length, stride in layout.terms:
        place = bounds.resolve(index, length, "fill")
        positions, is_bad = positions + place * scalar(stride, mx.int64), mx.logical_or(is_bad, place < 0)
    for axis, (extent, stride) in enumerate(zip(layout.shape, layout.strides, strict=True)):
        offsets = mx.arange(extent, dtype=mx.int64) * scalar(stride, mx.int64)
        positions = positions + per_row(offsets, len(layout.shape) - axis)
    indices = unravel(mx.where(is_bad, scalar(math.prod(shape), mx.int64), positions), shape)
    return list(indices), IndexSpec(0, "fill", distinct=layout.writeable)


def _is_part(root: mx.array, unit: int, layout: Layout) -> bool:
    return root.dtype == mx.complex64 and layout.dtype == mx.float32 and unit == 4


def _in_items(root: mx.array, layout: Layout) -> tuple[mx.array, Layout]:
    """The root in items that divide every step of the layout, and the layout in those. It may gain a last axis."""
    dtype, shape, strides, offset, terms, writeable = layout
    unit = math.gcd(root.itemsize, dtype.size, offset, *strides, *(term.stride for term in terms))
    if code(dtype) != code(root.dtype) or unit != dtype.size:
        if _is_part(root, unit, layout):
            root = mx.stack([mx.real(root), mx.imag(root)], axis=-1)  # Unlike a view of bits, this has derivatives.
        else:
            root = as_bits(root[..., None], UNSIGNED_OF_SIZE[unit])
            shape, strides = (*shape, dtype.size // unit), (*strides, unit)
    terms = tuple(Term(index, length, stride // unit) for index, length, stride in terms)
    return root, Layout(root.dtype, shape, tuple([step // unit for step in strides]), offset // unit, terms, writeable)


def cut(root: mx.array, layout: Layout) -> mx.array:
    """The elements of `root` at a layout that is not empty. They share its memory where MLX lets them."""
    items, place = _in_items(root, layout)
    axes = _moving_axes(place.shape, place.strides, items.shape)
    if not place.terms and (slices := _as_slices(items.size, axes, place.offset)):
        values = mx.reshape(select(mx.reshape(items, slices[0]), slices[1]), [place.shape[a] for a in axes.order])
        values = mx.transpose(values, sorted(range(values.ndim), key=axes.order.__getitem__))
        values = mx.reshape(values, [extent if axis in axes.order else 1 for axis, extent in enumerate(place.shape)])
        values = mx.broadcast_to(values, place.shape)
    else:
        values = gather(mx.reshape(items, items.shape or (1,)), *_as_indices(items.shape or (1,), place))
    return values if place.shape == layout.shape else mx.reshape(as_bits(values, layout.dtype), layout.shape)


def paste(root: mx.array, layout: Layout, values: mx.array) -> mx.array:
    """`root` with `values` at a layout that is not empty. They have its dtype, and are 0-d or of its shape."""
    items, place = _in_items(root, layout)
    if place.shape != layout.shape:
        values = mx.broadcast_to(as_bits(values[..., None], items.dtype), place.shape)
    axes = _moving_axes(place.shape, place.strides, items.shape)
    if not place.terms and (slices := _as_slices(items.size, axes, place.offset)):
        if values.ndim:
            still = [axis for axis in range(values.ndim) if axis not in axes.order]
            values = mx.reshape(mx.transpose(values, [*axes.order, *still]), [n for n, _ in axes.runs])
        result = mx.reshape(replace(mx.reshape(items, slices[0]), slices[1], values), items.shape)
    else:
        indices, spec = _as_indices(items.shape or (1,), place)
        result = mx.reshape(scatter_set(mx.reshape(items, items.shape or (1,)), indices, values, spec), items.shape)
    if items is root:
        return result
    return from_pairs(result) if items.dtype == mx.float32 else mx.reshape(as_bits(result, root.dtype), root.shape)
