"""An indexed access restated as whole rows of the first axis, which is the form that MLX scatters rightly."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import mlx.core as mx

from mlxidx._autodiff.selection import where_in_rules
from mlxidx._base.axes import MAX_EXTENT, Shape, as_shape
from mlxidx._base.convert import scalar
from mlxidx._indexing.bounds import Mode
from mlxidx._indexing.spec import IndexSpec, linear_positions
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.tracing import may_be_traced


def unravel(positions: mx.array, lengths: Shape) -> tuple[mx.array, ...]:
    """The coordinates of row-major `positions`."""
    coordinates = []
    for length in [scalar(length, positions.dtype) for length in reversed(lengths[1:])]:
        coordinates.append(positions % length)
        positions = positions // length
    return positions, *reversed(coordinates)


def per_row(x: mx.array, ndim: int) -> mx.array:
    """`x` with axes added behind, up to `ndim`."""
    return mx.reshape(x, x.shape + (1,) * (ndim - x.ndim))


def with_grids(index: mx.array, axis: int, shape: Shape) -> list[mx.array]:
    """`index` for `axis`, and for each other axis of `shape` the index that runs along it."""
    return [index if other == axis else per_row(mx.arange(n), len(shape) - other) for other, n in enumerate(shape)]


def leading(shape: Shape, indices: Sequence[mx.array], spec: IndexSpec) -> list[mx.array]:
    """The indices, and before them one for each axis in front, so that together they select from the first axis on."""
    if spec.along:
        return with_grids(indices[0], spec.axis, shape)
    ndim = spec.axis + max(index.ndim for index in indices)
    return [*(per_row(mx.arange(n), ndim - axis) for axis, n in enumerate(shape[: spec.axis])), *indices]


class Rows(NamedTuple):
    """An access with its leading axes joined into one, if an axis can be that long. Nothing is transposed."""

    x: mx.array
    lengths: Shape
    positions: mx.array  # A vector, with -1 for an entry that is dropped.
    mode: Mode

    @classmethod
    def of(cls, x: mx.array, indices: Sequence[mx.array], spec: IndexSpec) -> "Rows":
        lengths = spec.lengths(x, indices)
        positions = linear_positions(indices, lengths, spec.mode)
        if spec.axis or spec.along:
            behind = x.shape[spec.axis + 1 :] if spec.along else ()
            joined = (*x.shape[: spec.axis], math.prod(lengths), *behind)
            flat = linear_positions(leading(x.shape, [positions], spec), joined, "trusted")
            positions = mx.where(positions < 0, -1, flat) if spec.mode == "fill" else flat
            lengths = x.shape[: spec.axis] + lengths + behind
        if len(lengths) > 1 and math.prod(lengths) <= MAX_EXTENT:
            x, lengths = mx.flatten(x, 0, len(lengths) - 1), (math.prod(lengths),)
        return cls(x, lengths, mx.flatten(positions), spec.mode)

    @property
    def places(self) -> int:
        """The number of rows, for work that needs them on one axis."""
        return as_shape(math.prod(self.lengths))[0]

    @property
    def key(self) -> tuple[mx.array, ...]:
        """The positions as indices for MLX, which reads -1 as the last row."""
        return unravel(self.positions, self.lengths)

    def arranged(self, values: mx.array) -> mx.array:
        """Values that are 0-d or of the selection's shape, with one row for each position."""
        shape = (self.positions.size, *self.x.shape[len(self.lengths) :])
        values = mx.reshape(values, shape) if values.ndim else mx.broadcast_to(values, shape)
        # Beyond 2**31 elements, the CUDA scatter of MLX 0.32.5 skips the broadcast axes of its values.
        return contiguous(values) if self.x.size > MAX_EXTENT else values

    def neutralised(self, updates: mx.array, neutral: float) -> mx.array:
        """`arranged` values, with `neutral` for each entry that is dropped."""
        if self.mode != "fill":
            return updates
        return where_in_rules(per_row(self.positions < 0, updates.ndim), scalar(neutral, updates.dtype), updates)

    def last_entries(self) -> mx.array:
        """For each entry, the last one with the same position."""
        order = mx.argsort(self.positions)
        ordered, count = self.positions[order], order.size
        if not may_be_traced(self.positions):
            return order[mx.searchsorted(ordered, self.positions, side="right") - 1]
        # MLX 0.32.5 cannot map that search with vmap.
        ends = mx.where(ordered != mx.roll(ordered, -1), mx.arange(count), scalar(count - 1, mx.int32))
        return mx.stop_gradient(order[mx.cummin(ends, reverse=True)[mx.argsort(order)]])
