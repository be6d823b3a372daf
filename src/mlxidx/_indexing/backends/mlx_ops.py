"""The kernels' twins, made of MLX operations: the CPU path, and the path for a few entries on a GPU.

Modes are settled by now, so "raise" does not occur. An index that is left out of range becomes -1,
which MLX reads as the last row, so memory outside the array is never touched.
"""

import math
from collections.abc import Sequence

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.axes import MAX_EXTENT
from mlxidx._base.convert import cast
from mlxidx._indexing.rows import Rows, per_row, unravel
from mlxidx._indexing.spec import IndexSpec, linear_positions
from mlxidx._mlx.compiling import fused
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import backend


@fused
def _add_floats(x: mx.array, totals: mx.array) -> mx.array:
    return mx.where(totals == 0, x, (x.astype(totals.dtype) + totals).astype(x.dtype))


def totals_as(totals: mx.array, dtype: mx.Dtype) -> mx.array:
    """Sums in `dtype`. Those of integers may have been formed as unsigned words."""
    return mx.view(totals, dtype) if totals.itemsize == dtype.size else cast(totals, dtype)


def add_totals(x: mx.array, totals: mx.array) -> mx.array:
    """`x + totals` in the dtype of `x`. Where nothing was added, -0.0 and NaN payloads stay as they are."""
    return _add_floats(x, totals) if x.dtype in dtypes.INEXACT else x + totals_as(totals, x.dtype)


def _along_form(x: mx.array, indices: Sequence[mx.array], spec: IndexSpec) -> tuple[mx.array, mx.array, int] | None:
    """The access as one `*_along_axis` call, which on the CPU moves single items many times faster."""
    lengths = spec.lengths(x, indices)
    if not spec.along and (math.prod(x.shape[spec.axis + len(indices) :]) > 1 or x.size > MAX_EXTENT):
        return None
    is_ready = spec.mode == "trusted" and len(indices) == 1
    positions = indices[0] if is_ready else linear_positions(indices, lengths, spec.mode)
    if spec.along:
        return x, positions, spec.axis
    return mx.reshape(x, (-1, math.prod(lengths))), mx.reshape(positions, (1, -1)), 1


def gather(x: mx.array, indices: Sequence[mx.array], spec: IndexSpec, fill: mx.array) -> mx.array:
    """The selection, with `fill[0]` for a bad index."""
    shape = spec.selected_shape(x, indices)
    if form := _along_form(x, indices, spec):
        x, positions, axis = form
        picked = mx.take_along_axis(x, positions, axis)
        return mx.reshape(mx.where(positions < 0, fill[0], picked) if spec.mode == "fill" else picked, shape)
    lengths = spec.lengths(x, indices)
    positions = linear_positions(indices, lengths, spec.mode)
    if math.prod(lengths) <= MAX_EXTENT:
        picked = mx.take(mx.flatten(x, spec.axis, spec.axis + len(indices) - 1), positions, spec.axis)
    else:
        picked = x[(slice(None),) * spec.axis + unravel(positions, lengths)]
    if spec.mode != "fill":
        return picked
    return mx.where(per_row(positions < 0, picked.ndim - spec.axis), fill[0], picked)


def _as_words(x: mx.array) -> mx.array:
    return mx.view(mx.contiguous(x)[..., None], mx.uint32)


def scatter_set(x: mx.array, indices: Sequence[mx.array], values: mx.array, spec: IndexSpec) -> mx.array:
    """`x` with `values` in the selection. The last entry wins."""
    on_cpu = backend() == "cpu"  # MLX's scatters go in order there, and in any order on a GPU.
    if on_cpu and spec.mode != "fill" and (form := _along_form(x, indices, spec)):
        lines, positions, axis = form
        if values.ndim and not spec.along:
            values = mx.reshape(values, (-1, positions.size))
        return mx.reshape(mx.put_along_axis(lines, positions, values, axis), x.shape)

    rows = Rows.of(x, indices, spec)
    positions, written = rows.positions, rows.arranged(values, indices[0])
    if not (on_cpu or spec.distinct or values.ndim == 0 or positions.size == 1):
        # Every entry writes what the last entry for its place does, so the order no longer matters.
        order = mx.argsort(positions)
        written = written[order[mx.searchsorted(positions[order], positions, side="right") - 1]]
    as_words = not on_cpu and x.itemsize == 8  # MLX refuses to scatter these on a GPU.
    result = _as_words(rows.x) if as_words else unwrap(rows.x)
    result[rows.key] = _as_words(written) if as_words else written
    if as_words:
        result = mx.view(result, x.dtype)[..., 0]
    if spec.mode == "fill":
        # Dropped entries have landed on the last row, so it is written once more.
        last = tuple(length - 1 for length in rows.lengths)
        winner = mx.max(mx.where(positions == math.prod(rows.lengths) - 1, mx.arange(positions.size), -1))
        result[last] = mx.where(winner < 0, rows.x[last], written[winner])
    return rows.restored(result, len(indices))


def scatter_reduce(
    x: mx.array, indices: Sequence[mx.array], values: mx.array, spec: IndexSpec, method: str
) -> mx.array:
    """MLX's own `at[].add`, `multiply` or `maximum`; for the last, `x` is unsigned.

    On a GPU MLX takes items of up to 4 bytes, and complex64 for `add`.
    """
    rows = Rows.of(x, indices, spec)
    updates = rows.neutralised(values, indices[0], 1.0 if method == "multiply" else -0.0)
    return rows.restored(getattr(rows.x.at[rows.key], method)(updates), len(indices))


def totals(x: mx.array, indices: Sequence[mx.array], values: mx.array, spec: IndexSpec) -> mx.array:
    """The sum of the `values` aimed at each place of `x`, in their dtype."""
    zeros = mx.zeros(x.shape, values.dtype)
    rows = Rows.of(zeros, indices, spec)
    updates = rows.neutralised(values, indices[0], 0.0)
    if backend() == "cpu" and rows.x.ndim == 1:
        # Only as this gradient does Python reach the CPU's fast scatter-add.
        (sums,) = mx.vjp(lambda a: mx.take_along_axis(a, rows.positions, 0), [rows.x], [updates])[1]
    elif backend() != "cpu" and values.itemsize == 8:
        # Sorted by place, each sum is a difference of running sums, which is exact for integers.
        order = mx.argsort(rows.positions)
        running = mx.cumsum(mx.concatenate([mx.zeros_like(updates[:1]), updates[order]]), 0)
        edges = running[mx.searchsorted(rows.positions[order], mx.arange(rows.places + 1, dtype=mx.int64))]
        sums = edges[1:] - edges[:-1]
    else:
        sums = rows.x.at[rows.key].add(updates)
    return rows.restored(sums, len(indices))
