"""An indexed access restated as whole rows of the first axis, which is the form that MLX scatters rightly."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import mlx.core as mx
import numpy as np

from mlxidx._base.axes import MAX_EXTENT, Shape, as_shape
from mlxidx._base.convert import cast
from mlxidx._indexing.spec import IndexSpec, linear_positions


def unravel(positions: mx.array, lengths: Shape) -> tuple[mx.array, ...]:
    """The coordinates of row-major `positions`."""
    coordinates = []
    for length in reversed(lengths[1:]):
        coordinates.append(positions % length)
        positions = positions // length
    return positions, *reversed(coordinates)


def per_row(x: mx.array, ndim: int) -> mx.array:
    """`x` with axes added behind, up to `ndim`."""
    return mx.reshape(x, x.shape + (1,) * (ndim - x.ndim))


def with_grids(index: mx.array, axis: int, shape: Shape) -> list[mx.array]:
    """`index` for `axis`, and for each other axis of `shape` the index that runs along it."""
    return [index if other == axis else per_row(mx.arange(n), len(shape) - other) for other, n in enumerate(shape)]


class Rows(NamedTuple):
    """An access with the indexed axes in front, joined into one if an axis can be that long."""

    x: mx.array
    lengths: Shape
    positions: mx.array  # A vector.
    spec: IndexSpec
    shape: Shape  # Of the original array.

    @classmethod
    def of(cls, x: mx.array, indices: Sequence[mx.array], spec: IndexSpec) -> "Rows":
        shape, lengths = x.shape, spec.lengths(x, indices)
        positions = linear_positions(indices, lengths, spec.mode)
        if spec.along:
            flat = linear_positions(with_grids(positions, spec.axis, shape), shape, "trusted")
            positions, lengths = mx.where(positions < 0, -1, flat), shape
        elif spec.axis:
            x = mx.transpose(x, _to_front(spec.axis, len(indices), x.ndim))
        if len(lengths) > 1 and math.prod(lengths) <= MAX_EXTENT:
            x, lengths = mx.flatten(x, 0, len(lengths) - 1), (math.prod(lengths),)
        return cls(x, lengths, mx.flatten(positions), spec, shape)

    @property
    def places(self) -> int:
        """The number of rows, for work that needs them on one axis."""
        return as_shape(math.prod(self.lengths))[0]

    @property
    def key(self) -> tuple[mx.array, ...]:
        return unravel(self.positions, self.lengths)

    def arranged(self, values: mx.array, index: mx.array) -> mx.array:
        """Values that are 0-d or of the selection's shape, with one row for each position."""
        shape = (self.positions.size, *self.x.shape[len(self.lengths) :])
        if values.ndim and self.spec.axis and not self.spec.along:
            values = mx.transpose(values, _to_front(self.spec.axis, index.ndim, values.ndim))
        values = mx.reshape(values, shape) if values.ndim else mx.broadcast_to(values, shape)
        # Beyond 2**31 elements, the CUDA scatter of MLX 0.32.5 skips the broadcast axes of its values.
        return mx.contiguous(values) if self.x.size > MAX_EXTENT else values

    def neutralised(self, values: mx.array, index: mx.array, neutral: float) -> mx.array:
        """The `arranged` values, with `neutral` for each entry that is dropped."""
        updates = self.arranged(values, index)
        if self.spec.mode != "fill":
            return updates
        return mx.where(per_row(self.positions < 0, updates.ndim), cast(mx.array(neutral), updates.dtype), updates)

    def restored(self, result: mx.array, indexed: int) -> mx.array:
        """An array shaped like `self.x`, in the original shape."""
        if self.spec.along or not self.spec.axis:
            return mx.reshape(result, self.shape)
        order = _to_front(self.spec.axis, indexed, len(self.shape))
        return mx.transpose(mx.reshape(result, [self.shape[axis] for axis in order]), np.argsort(order).tolist())


def _to_front(start: int, count: int, ndim: int) -> list[int]:
    return [*range(start, start + count), *range(start), *range(start + count, ndim)]
