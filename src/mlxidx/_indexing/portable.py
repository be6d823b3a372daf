"""The kernels' twins, made of MLX operations: the CPU path, and the path for a few entries on a GPU.

Modes are settled by now, so "raise" does not occur. An index that is left out of range becomes -1,
which MLX reads as the last row, so memory outside the array is never touched.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._base.convert import cast, handle
from mlxidx._base.device import backend
from mlxidx._base.fusion import fused
from mlxidx._indexing.site import Site, linear_positions


def unravel(positions: mx.array, lengths: Shape) -> tuple[mx.array, ...]:
    """The coordinates of row-major `positions`."""
    coordinates = []
    for length in reversed(lengths[1:]):
        coordinates.append(positions % length)
        positions = positions // length
    return positions, *reversed(coordinates)


def _per_row(flags: mx.array, ndim: int) -> mx.array:
    """`flags` with axes added behind, up to `ndim`."""
    return mx.reshape(flags, flags.shape + (1,) * (ndim - flags.ndim))


def with_grids(index: mx.array, axis: int, shape: Shape) -> list[mx.array]:
    """`index` for `axis`, and for each other axis of `shape` the index that runs along it."""
    return [index if other == axis else _per_row(mx.arange(n), len(shape) - other) for other, n in enumerate(shape)]


@fused
def _add_floats(x: mx.array, totals: mx.array) -> mx.array:
    return mx.where(totals == 0, x, (x.astype(totals.dtype) + totals).astype(x.dtype))


def add_totals(x: mx.array, totals: mx.array) -> mx.array:
    """`x + totals` in the dtype of `x`. Where nothing was added, -0.0 and NaN payloads stay as they are."""
    if x.dtype in dtypes.INEXACT:
        return _add_floats(x, totals)
    return x + (mx.view(totals, x.dtype) if totals.itemsize == x.itemsize else cast(totals, x.dtype))


class _Rows(NamedTuple):
    """An access with the indexed axes in front, joined into one if an axis can be that long."""

    x: mx.array
    lengths: Shape
    positions: mx.array  # A vector.
    site: Site
    shape: Shape  # Of the original array.

    @classmethod
    def of(cls, x: mx.array, indices: Sequence[mx.array], site: Site) -> "_Rows":
        shape, lengths = x.shape, site.lengths(x, indices)
        positions = linear_positions(indices, lengths, site.mode)
        if site.along:
            flat = linear_positions(with_grids(positions, site.axis, shape), shape, "trusted")
            positions, lengths = mx.where(positions < 0, -1, flat), shape
        elif site.axis:
            x = mx.transpose(x, _to_front(site.axis, len(indices), x.ndim))
        if len(lengths) > 1 and math.prod(lengths) <= MAX_EXTENT:
            x, lengths = mx.flatten(x, 0, len(lengths) - 1), (math.prod(lengths),)
        return cls(x, lengths, mx.flatten(positions), site, shape)

    @property
    def key(self) -> tuple[mx.array, ...]:
        return unravel(self.positions, self.lengths)

    def arranged(self, values: mx.array, index: mx.array) -> mx.array:
        """Values that are 0-d or of the selection's shape, with one row for each position."""
        shape = (self.positions.size, *self.x.shape[len(self.lengths) :])
        if values.ndim == 0:
            return mx.broadcast_to(values, shape)
        if self.site.axis and not self.site.along:
            values = mx.transpose(values, _to_front(self.site.axis, index.ndim, values.ndim))
        return mx.reshape(values, shape)

    def neutralised(self, values: mx.array, index: mx.array, neutral: float) -> mx.array:
        """The `arranged` values, with `neutral` for each entry that is dropped."""
        updates = self.arranged(values, index)
        if self.site.mode != "fill":
            return updates
        return mx.where(_per_row(self.positions < 0, updates.ndim), cast(mx.array(neutral), updates.dtype), updates)

    def restored(self, result: mx.array, indexed: int) -> mx.array:
        """An array shaped like `self.x`, in the original shape."""
        if self.site.along or not self.site.axis:
            return mx.reshape(result, self.shape)
        order = _to_front(self.site.axis, indexed, len(self.shape))
        return mx.transpose(mx.reshape(result, [self.shape[axis] for axis in order]), np.argsort(order).tolist())


def _to_front(start: int, count: int, ndim: int) -> list[int]:
    return [*range(start, start + count), *range(start), *range(start + count, ndim)]


def _along_form(x: mx.array, indices: Sequence[mx.array], site: Site) -> tuple[mx.array, mx.array, int] | None:
    """The access as one `*_along_axis` call, which on the CPU moves single items many times faster."""
    lengths = site.lengths(x, indices)
    if not site.along and (math.prod(x.shape[site.axis + len(indices) :]) > 1 or x.size > MAX_EXTENT):
        return None
    is_ready = site.mode == "trusted" and len(indices) == 1
    positions = indices[0] if is_ready else linear_positions(indices, lengths, site.mode)
    if site.along:
        return x, positions, site.axis
    return mx.reshape(x, (-1, math.prod(lengths))), mx.reshape(positions, (1, -1)), 1


def gather(x: mx.array, indices: Sequence[mx.array], site: Site, fill: mx.array) -> mx.array:
    """The selection, with `fill[0]` for a bad index."""
    shape = site.selected_shape(x, indices)
    if form := _along_form(x, indices, site):
        x, positions, axis = form
        picked = mx.take_along_axis(x, positions, axis)
        return mx.reshape(mx.where(positions < 0, fill[0], picked) if site.mode == "fill" else picked, shape)
    lengths = site.lengths(x, indices)
    positions = linear_positions(indices, lengths, site.mode)
    if math.prod(lengths) <= MAX_EXTENT:
        picked = mx.take(mx.flatten(x, site.axis, site.axis + len(indices) - 1), positions, site.axis)
    else:
        picked = x[(slice(None),) * site.axis + unravel(positions, lengths)]
    if site.mode != "fill":
        return picked
    return mx.where(_per_row(positions < 0, picked.ndim - site.axis), fill[0], picked)


def _as_words(x: mx.array) -> mx.array:
    return mx.view(mx.contiguous(mx.stop_gradient(x))[..., None], mx.uint32)


def assign(x: mx.array, indices: Sequence[mx.array], values: mx.array, site: Site) -> mx.array:
    """`x` with `values` in the selection. The last entry wins."""
    on_cpu = backend() == "cpu"  # MLX's scatters go in order there, and in any order on a GPU.
    if on_cpu and site.mode != "fill" and (form := _along_form(x, indices, site)):
        lines, positions, axis = form
        if values.ndim and not site.along:
            values = mx.reshape(values, (-1, positions.size))
        return mx.reshape(mx.put_along_axis(lines, positions, values, axis), x.shape)

    rows = _Rows.of(x, indices, site)
    positions, written = rows.positions, rows.arranged(values, indices[0])
    if not (on_cpu or site.distinct or values.ndim == 0):
        # Every entry writes what the last entry for its place does, so the order no longer matters.
        order = mx.argsort(positions)
        written = written[order[mx.searchsorted(positions[order], positions, side="right") - 1]]
    as_words = not on_cpu and x.itemsize == 8  # MLX refuses to scatter these on a GPU.
    result = _as_words(rows.x) if as_words else handle(rows.x)
    result[rows.key] = _as_words(written) if as_words else written
    if as_words:
        result = mx.view(result, x.dtype)[..., 0]
    if site.mode == "fill":
        # Dropped entries have landed on the last row, so it is written once more.
        last = tuple(length - 1 for length in rows.lengths)
        winner = mx.max(mx.where(positions == math.prod(rows.lengths) - 1, mx.arange(positions.size), -1))
        result[last] = mx.where(winner < 0, rows.x[last], written[winner])
    return rows.restored(result, len(indices))


def reduce(x: mx.array, indices: Sequence[mx.array], values: mx.array, site: Site, method: str) -> mx.array:
    """MLX's own `at[].add`, `multiply` or `maximum`; for the last, `x` is unsigned.

    On a GPU MLX takes items of up to 4 bytes, and complex64 for `add`.
    """
    rows = _Rows.of(x, indices, site)
    updates = rows.neutralised(values, indices[0], 1.0 if method == "multiply" else -0.0)
    return rows.restored(getattr(rows.x.at[rows.key], method)(updates), len(indices))


def totals(x: mx.array, indices: Sequence[mx.array], values: mx.array, site: Site) -> mx.array:
    """The sum of the `values` aimed at each place of `x`, in their dtype."""
    zeros = mx.zeros(x.shape, values.dtype)
    rows = _Rows.of(zeros, indices, site)
    if backend() != "cpu" or rows.x.ndim > 1:
        return reduce(zeros, indices, values, site, "add")
    # Only as this gradient does Python reach the CPU's fast scatter-add.
    updates = rows.neutralised(values, indices[0], 0.0)
    (sums,) = mx.vjp(lambda a: mx.take_along_axis(a, rows.positions, 0), [rows.x], [updates])[1]
    return rows.restored(sums, len(indices))


def fold(
    x: mx.array,
    indices: Sequence[mx.array],
    values: mx.array,
    site: Site,
    combine: Callable[[mx.array, mx.array], mx.array],
) -> mx.array:
    """Reduce by any associative `combine`, for any dtype, with no scatter. MLX can differentiate this.

    The entries are sorted by destination, and each run is combined in steps that double.
    """
    rows = _Rows.of(x, indices, site)
    order = mx.argsort(rows.positions)
    positions, totals = rows.positions[order], rows.arranged(values, indices[0])[order]
    step = 1
    while step < positions.size:
        same = _per_row(positions[step:] == positions[:-step], totals.ndim)
        totals = mx.concatenate([totals[:step], mx.where(same, combine(totals[:-step], totals[step:]), totals[step:])])
        step *= 2
    places = mx.arange(math.prod(rows.lengths), dtype=mx.int64)
    last = mx.maximum(mx.searchsorted(positions, places, side="right"), 1) - 1
    combined = mx.where(_per_row(positions[last] == places, rows.x.ndim), combine(rows.x, totals[last]), rows.x)
    return rows.restored(combined, len(indices))
