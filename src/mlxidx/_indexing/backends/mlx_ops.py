"""The routes made of MLX operations. They are the kernels' twins, and the routes for small and sparse work.

Each function is given an `Access` once, and returns the call that serves it: `call(x, other, *indices)`, where `other`
is the fill value or the values. MLX sees only indices that are in range, or -1, which it reads as the last row.
"""

from collections.abc import Sequence
from typing import Final

import mlx.core as mx

from mlxidx._autodiff.rules import Function
from mlxidx._autodiff.selection import where_in_rules
from mlxidx._base import dtypes
from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._base.convert import INTEGER_RANGE, cast, widened
from mlxidx._indexing import bounds, facts
from mlxidx._indexing.rows import Rows, leading, per_row
from mlxidx._indexing.spec import Access, linear_positions
from mlxidx._kernels.launch import words
from mlxidx._mlx.compiling import fused
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.nesting import mlx_vjp
from mlxidx._mlx.objects import mlx_copy, mlx_get, mlx_set
from mlxidx._mlx.traces import TRACES, is_within

# CUDA's gather and scatter hold 10 axes, those of the array and the indices together. Metal's hold 11 index arrays.
_MOST_AXES: Final = 10


@fused
def _add_floats(x: mx.array, totals: mx.array) -> mx.array:
    return mx.where(totals == 0, x, (x.astype(totals.dtype) + totals).astype(x.dtype))


def with_totals(access: Access, x: mx.array, totals: mx.array) -> mx.array:
    """`x + totals` in the dtype of `x`. Where nothing was added, -0.0 and NaN payloads stay as they are."""
    if x.dtype in dtypes.INEXACT and not access.spec.onto_zeros:
        return _add_floats(x, totals)
    # Sums of integers may have been formed as unsigned words.
    totals = mx.view(totals, x.dtype) if totals.itemsize == x.itemsize else cast(totals, x.dtype)
    return totals if access.spec.onto_zeros else x + totals


def _takes_as_they_are(access: Access) -> bool:
    """Whether MLX can be given the indices themselves. It promotes uint64 with any other to a float."""
    is_mixed = mx.uint64 in access.index_dtypes and (len(set(access.index_dtypes)) > 1 or access.spec.along)
    axes = len(access.shape) + len(access.index_shape) + (0 if access.spec.along else access.spec.axis)
    return access.in_range and not is_mixed and axes <= _MOST_AXES


def _along_shapes(access: Access) -> tuple[Shape, Shape]:
    """Shapes for the array and its positions that make the access one `*_along_axis` call."""
    axis, behind = access.spec.axis, access.shape[access.spec.axis + len(access.lengths) :]
    if access.spec.along:
        return access.shape, access.selected_shape
    return (*access.shape[:axis], access.length, *behind), (*[1] * axis, access.entries, *[1] * len(behind))


def _along_positions(access: Access, indices: Sequence[mx.array], shape: Shape) -> mx.array:
    is_ready = access.in_range and len(indices) == 1
    positions = indices[0] if is_ready else linear_positions(indices, access.lengths, access.spec.mode)
    return mx.broadcast_to(positions, shape) if access.spec.along else mx.reshape(positions, shape)


def take_along(access: Access) -> Function:
    """A read by `take_along_axis`, which has every derivative, and on the CPU moves single items fastest."""
    axis, selected = access.spec.axis, access.selected_shape
    lines, places = _along_shapes(access)
    take, stop, reshape = mx.take_along_axis, mx.stop_gradient, mx.reshape
    if access.in_range and len(access.lengths) == 1:
        if access.spec.along or len(places) == len(access.index_shape) == 1:
            return lambda x, _, index: take(x, stop(index), axis)
        if len(access.index_shape) == 1:
            return lambda x, _, index: take(x, reshape(stop(index), places), axis)

    def call(x: mx.array, fills: mx.array, *indices: mx.array) -> mx.array:
        positions = _along_positions(access, [*map(stop, indices)], places)
        picked = take(reshape(x, lines), positions, axis)
        return reshape(
            where_in_rules(positions < 0, fills[0], picked) if access.spec.mode == "fill" else picked, selected
        )

    return call


def take(access: Access) -> Function:
    """A read by MLX's gather, which follows any strides of the array and the indices."""
    spec, count, ndim = access.spec, len(access.lengths), len(access.index_shape)
    axis, is_ready = spec.axis, _takes_as_they_are(access)
    if len(access.shape) + ndim > _MOST_AXES and ndim > 1 and not spec.along and access.entries <= MAX_EXTENT:
        flat = take(access.with_flat_indices())
        return lambda x, fills, *indices: mx.reshape(
            flat(x, fills, *map(mx.flatten, access.spread(indices))), access.selected_shape
        )
    if count == 1 and access.in_range and not spec.along:
        return lambda x, _, index: mx.take(x, index, axis)
    if is_ready and not (axis or spec.along):
        return lambda x, _, *indices: mlx_get(x, indices)

    def call(x: mx.array, fills: mx.array, *given: mx.array) -> mx.array:
        indices: Sequence[mx.array] = [*map(mlx_copy, given)]
        if not is_ready:
            indices = [bounds.resolve(*pair, spec.mode) for pair in zip(indices, access.lengths, strict=True)]
        if spec.along:
            picked = mlx_get(x, tuple(leading(x.shape, indices, spec)))
        elif count == 1 or (count > _MOST_AXES and access.length <= MAX_EXTENT):
            positions = linear_positions(indices, access.lengths, "fill" if count > 1 else "trusted")
            picked = mx.take(mx.flatten(x, axis, axis + count - 1), positions, axis)
        else:
            picked = mlx_get(mx.transpose(x, _swapped(axis, count, x.ndim)), tuple(indices))
            picked = mx.transpose(picked, _swapped(ndim, axis, picked.ndim))
        if spec.mode != "fill":
            return picked
        is_bad = indices[0] < 0
        for index in indices[1:]:
            is_bad = mx.logical_or(is_bad, index < 0)  # Not `|`: see `_mlx.mapping`.
        return where_in_rules(is_bad if spec.along else per_row(is_bad, picked.ndim - axis), fills[0], picked)

    return call


def _swapped(first: int, second: int, ndim: int) -> list[int]:
    """The order of axes in which the `second` axes after the `first` ones come in front."""
    return [*range(first, first + second), *range(first), *range(first + second, ndim)]


def _along_values(access: Access, values: mx.array, lines: Shape) -> mx.array:
    shape = (*lines[: access.spec.axis], access.entries, *lines[access.spec.axis + 1 :])
    return mx.reshape(values, shape) if values.ndim else mx.broadcast_to(values, shape)


def put_along(access: Access) -> Function:
    """An assignment by `put_along_axis`, which on the CPU goes in order, and three times as fast as its scatter."""
    lines, places = _along_shapes(access)

    def call(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        positions = _along_positions(access, [*map(mlx_copy, indices)], places)
        written = _along_values(access, values, lines)
        return mx.reshape(mx.put_along_axis(mx.reshape(x, lines), positions, written, access.spec.axis), access.shape)

    return call


def add_along(access: Access, by_columns: bool) -> Function:
    """A sum by the CPU's fast scatter, which Python reaches only as the gradient of `take_along_axis`."""
    lines, places = _along_shapes(access)

    def call(x: mx.array, values: mx.array, *given: mx.array) -> mx.array:
        if TRACES and is_within("export"):  # After a gradient, later calls would attach rules, which it cannot write.
            return totals(access)(x, values, *given)
        indices, axis, shape = [*map(mlx_copy, given)], access.spec.axis, lines
        positions, updates = _along_positions(access, indices, places), _along_values(access, widened(values), lines)
        if access.spec.mode == "fill":
            updates = mx.where(positions < 0, mx.zeros((), updates.dtype), updates)
        if not by_columns:
            # A negative position counts from the end here too.
            starts = cast(mx.reshape(positions, (-1, 1)), mx.int64) * access.inner
            positions = mx.reshape(starts + mx.arange(access.inner), (1, -1))
            axis, shape, updates = 1, (access.outer, -1), mx.reshape(updates, (access.outer, -1))
        zeros = mx.reshape(mx.zeros(lines, updates.dtype), shape)
        # MLX 0.32.5 clears the tracer flag of all that the function reads, unless it comes in as an argument.
        _, (sums, _) = mlx_vjp(
            lambda a, i: mx.take_along_axis(a, mx.stop_gradient(i), axis), [zeros, positions], [updates]
        )
        return with_totals(access, mlx_copy(x), mx.reshape(sums, access.shape))

    return call


def _is_direct(access: Access) -> bool:
    # See `Rows.arranged` for the size.
    is_mixed = mx.uint64 in access.index_dtypes and access.spec.axis > 0
    return _takes_as_they_are(access) and access.size <= MAX_EXTENT and not is_mixed


def _halves(x: mx.array) -> mx.array:
    return mx.view(contiguous(x)[..., None], mx.uint32)


def scatter_set(access: Access, in_place: bool) -> Function:
    """An assignment by MLX's scatter, which updates in place if nothing else holds the array."""
    spec = access.spec
    # MLX's scatters go in order on the CPU and in any order on a GPU, where they also refuse 8-byte items.
    any_order = spec.distinct or access.single or access.entries == 1
    by_halves = not access.on_cpu and access.dtype.size == 8

    def direct(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        key = tuple(leading(x.shape, indices, spec)) if spec.axis or spec.along else indices
        mlx_set(result := mlx_copy(x), key if len(key) > 1 else key[0], values)
        return result

    def last_entries(rows: Rows, index: mx.array, *others: mx.array) -> mx.array:
        known = None if others else facts.of(index)
        name = "last entries", access.shape, index.shape, spec
        kept = facts.kept(index, name, lambda: [rows.last_entries()]) if known and known.exact else None
        return kept[0] if kept else rows.last_entries()

    def call(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        rows = Rows.of(mlx_copy(x), [*map(mlx_copy, indices)], spec)
        result, written = mlx_copy(rows.x), rows.arranged(mlx_copy(values))
        by_bounds = spec.mode == "fill" and in_place
        if not any_order and (by_bounds or not access.on_cpu):
            written = written[last_entries(rows, *indices)]  # Now the order does not matter.
        if by_halves or by_bounds:
            result, written = map(_halves if by_halves else words, (result, written))
        if by_bounds:
            # To skip an entry, a scatter would have to read what is there, and a read makes MLX copy the array.
            # A minimum and a maximum of the bits leave the same value, and have neutral operands.
            result = result.at[rows.key].minimum(rows.neutralised(written, INTEGER_RANGE[written.dtype][-1]))
            result = result.at[rows.key].maximum(rows.neutralised(written, 0))
        elif spec.mode == "fill":
            result = mx.concatenate([result, result[:1]])  # Dropped entries land on this last row.
            result[rows.key] = written
            result = result[:-1]
        else:
            result[rows.key] = written
        return mx.reshape(mx.view(result, x.dtype), access.shape)

    return direct if _is_direct(access) and (any_order or access.on_cpu) and not by_halves else call


def scatter_reduce(access: Access, method: str, neutral: float) -> Function:
    """MLX's own `at[].add`, `multiply`, `minimum` or `maximum`. A GPU takes 4-byte items, and complex64 for `add`."""
    spec, update = access.spec, getattr(mx.ArrayAt, method)

    def direct(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        key = tuple(leading(x.shape, indices, spec)) if spec.axis or spec.along else indices
        base = mx.zeros_like(x) if spec.onto_zeros else mlx_copy(x)
        return update(base.at[key if len(key) > 1 else key[0]], values)

    def call(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        rows = Rows.of(mx.zeros_like(x) if spec.onto_zeros else mlx_copy(x), [*map(mlx_copy, indices)], spec)
        return mx.reshape(update(rows.x.at[rows.key], rows.neutralised(rows.arranged(values), neutral)), access.shape)

    return direct if _is_direct(access) else call


def totals(access: Access) -> Function:
    """A sum in a table of its own: of 16-bit floats in float32, and of 8-byte integers on a GPU."""

    def call(x: mx.array, given: mx.array, *indices: mx.array) -> mx.array:
        values = widened(mlx_copy(given))
        rows = Rows.of(mx.zeros(x.shape, values.dtype), [*map(mlx_copy, indices)], access.spec)
        updates = rows.neutralised(rows.arranged(values), 0)
        if not access.on_cpu and values.itemsize == 8 and values.dtype != mx.complex64:
            # Sorted by place, each sum is a difference of running sums, which is exact for integers.
            order = mx.argsort(rows.positions)
            running = mx.cumsum(mx.concatenate([mx.zeros_like(updates[:1]), updates[order]]), 0)
            edges = running[mx.searchsorted(rows.positions[order], mx.arange(rows.places + 1, dtype=mx.int64))]
            sums = edges[1:] - edges[:-1]
        else:
            sums = rows.x.at[rows.key].add(updates)
        return with_totals(access, mlx_copy(x), mx.reshape(sums, access.shape))

    return call
