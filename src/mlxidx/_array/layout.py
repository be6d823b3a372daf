"""Where the elements of a view lie in its root, counted as if the root were row-major."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._indexing.diagonal import length as diagonal_length


class Term(NamedTuple):
    """A part of an offset that is still on the device: `index * stride`, for an index into `length` entries."""

    index: mx.array  # type: ignore[assignment]
    length: int
    stride: int


class Layout(NamedTuple):
    """An offset and strides in bytes, as in NumPy."""

    dtype: mx.Dtype
    shape: Shape
    strides: Shape
    offset: int = 0
    terms: tuple[Term, ...] = ()
    writeable: bool = True

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.size

    def bounds(self) -> tuple[int, int]:
        """The first byte, and the one after the last."""
        low = high = self.offset
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                low += (extent - 1) * stride
            else:
                high += (extent - 1) * stride
        return low, high + self.dtype.size

    def is_row_major(self) -> bool:
        """Whether the elements follow each other without a gap."""
        pairs = zip(self.shape, self.strides, row_major_strides(self.shape, self.dtype.size), strict=True)
        return 0 in self.shape or all(extent == 1 or have == want for extent, have, want in pairs)


@lru_cache(maxsize=1024)
def row_major_strides(shape: Shape, itemsize: int) -> Shape:
    """The strides of an array without gaps."""
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def of_root(root: mx.array) -> Layout:
    """The layout of a whole array."""
    return Layout(root.dtype, root.shape, row_major_strides(root.shape, root.itemsize))


def selected(layout: Layout, key: Any) -> Layout:
    """After a valid key of integers, 0-d arrays of them, slices, ranges, None and an ellipsis."""
    entries = key if type(key) is tuple else (key,)
    dtype, lengths, steps, offset, terms, writeable = layout
    shape: list[int] = []
    strides: list[int] = []
    axis = 0
    for entry in entries:
        if entry is None:
            shape.append(1)
            strides.append(0)
            continue
        if entry is ...:
            end = axis + len(lengths) - sum(other is not None for other in entries) + 1
            shape += lengths[axis:end]
            strides += steps[axis:end]
            axis = end
            continue
        if type(entry) is int:
            offset += entry % lengths[axis] * steps[axis]
        elif isinstance(entry, mx.array):
            terms += (Term(entry, lengths[axis], steps[axis]),)
        else:
            chosen = range(lengths[axis])[entry] if isinstance(entry, slice) else entry
            offset += chosen.start * steps[axis] if chosen else 0
            shape.append(len(chosen))
            strides.append(steps[axis] * (chosen.step if len(chosen) > 1 else 1))
        axis += 1
    return Layout(dtype, (*shape, *lengths[axis:]), (*strides, *steps[axis:]), offset, terms, writeable)


def permuted(layout: Layout, order: Shape) -> Layout:
    """With the axes in this order."""
    dtype, shape, strides, *rest = layout
    return Layout(dtype, tuple([shape[axis] for axis in order]), tuple([strides[axis] for axis in order]), *rest)  # type: ignore[arg-type]


@lru_cache(maxsize=1024)
def reshaped_strides(shape: Shape, strides: Shape, new_shape: Shape, itemsize: int) -> Shape | None:
    """The strides that give the same elements, in row-major order, another shape. None if no strides can."""
    if 0 in shape:
        return row_major_strides(new_shape, itemsize)
    # Runs of evenly spaced elements, as a length and a step, the innermost last. No new axis may straddle two.
    runs: list[tuple[int, int]] = []
    for extent, stride in zip(shape, strides, strict=True):
        if extent > 1:
            runs.append((extent * (runs.pop()[0] if runs and runs[-1][1] == extent * stride else 1), stride))
    found, left, step = [], 1, itemsize
    for extent in reversed(new_shape):
        if left == 1 and extent > 1:
            left, step = runs.pop()
        if left % extent:
            return None
        found.append(step)
        left, step = left // extent, step * extent
    return tuple(reversed(found))


def reshaped(layout: Layout, shape: Shape) -> Layout:
    """With a shape for which there are `reshaped_strides`."""
    strides = reshaped_strides(layout.shape, layout.strides, shape, layout.dtype.size)
    assert strides is not None
    return layout._replace(shape=shape, strides=strides)


def broadcast(layout: Layout, shape: Shape) -> Layout:
    """Stretched to `shape`, and read-only."""
    kept = [0 if extent == 1 else stride for extent, stride in zip(layout.shape, layout.strides, strict=True)]
    return layout._replace(shape=shape, strides=(0,) * (len(shape) - len(kept)) + tuple(kept), writeable=False)


def diagonal(layout: Layout, where: tuple[int, int, int]) -> Layout:
    """The read-only diagonal with this offset and these two axes."""
    offset, rows, columns = where
    shape, strides = layout.shape, layout.strides
    others = [axis for axis in range(len(shape)) if axis not in (rows, columns)]
    return layout._replace(
        shape=(*(shape[axis] for axis in others), diagonal_length(shape[rows], shape[columns], offset)),
        strides=(*(strides[axis] for axis in others), strides[rows] + strides[columns]),
        offset=layout.offset + abs(offset) * strides[columns if offset > 0 else rows],
        writeable=False,
    )


def part(layout: Layout, which: int) -> Layout:
    """The real (0) or imaginary (1) parts of complex64."""
    return layout._replace(dtype=mx.float32, offset=layout.offset + 4 * which)


def reinterpreted(layout: Layout, dtype: mx.Dtype) -> Layout:
    """The same bytes as `dtype`. If that has another size, the last axis must have no gaps."""
    if dtype.size == layout.dtype.size:
        return layout._replace(dtype=dtype)
    shape = *layout.shape[:-1], layout.shape[-1] * layout.dtype.size // dtype.size
    return layout._replace(dtype=dtype, shape=shape, strides=(*layout.strides[:-1], dtype.size))
