"""Reductions by segment. The derivative of a sum is the same sum with the ids and the rows exchanged."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays, derivatives_of, with_rules
from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, cast, scalar, widened
from mlxidx._base.device import check_size
from mlxidx._indexing import bounds, facts, grouping
from mlxidx._indexing.facts import Facts
from mlxidx._indexing.primitives import gather
from mlxidx._indexing.rows import per_row
from mlxidx._indexing.scatter import scatter
from mlxidx._indexing.spec import IndexSpec
from mlxidx._kernels.float64 import has_kernels
from mlxidx._kernels.segments import Reduction
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import on_gpu
from mlxidx._mlx.tracing import may_be_traced
from mlxidx._ops.ordering import numpy_cpu
from mlxidx._ops.ordering.kernels import seems_traced


class Entries(NamedTuple):
    """Entry e takes row `rows[e]` of `length` to segment `ids[e]` of `size`. None stands for e itself.

    If some are `dropped`, those have the id `size` and the row `length`.
    """

    ids: mx.array | None
    size: int
    rows: mx.array | None
    length: int
    dropped: bool
    # The facts of ids and rows that are not traced, under which their groupings are kept.
    records: tuple[Facts | None, Facts | None] = None, None

    @property
    def arrays(self) -> list[mx.array]:
        """The ids and the rows, as far as there are any."""
        return [index for index in (self.ids, self.rows) if index is not None]

    def holding(self, arrays: Arrays) -> "Entries":
        """These entries with the `arrays` that a rule was given, to which MLX has not passed on the facts."""
        ids, rows = (
            None if old is None else new if known is None else facts.attach(unwrap(new), known)
            for old, new, known in zip((self.ids, self.rows), (arrays[0], arrays[-1]), self.records, strict=True)
        )
        return self._replace(ids=ids, rows=rows)

    @property
    def total(self) -> int:
        """How many entries there are."""
        return self.length if self.rows is None else self.rows.size

    @property
    def transposed(self) -> "Entries":
        """From the segments to the rows."""
        return Entries(self.rows, self.length, self.ids, self.size, self.dropped, self.records[::-1])

    @property
    def reading(self) -> "Entries":
        """From the rows to the entries themselves."""
        return self._replace(ids=None, size=self.total)

    @property
    def writing(self) -> "Entries":
        """From the entries themselves to the segments."""
        return self._replace(rows=None, length=self.total)

    def masked(self, x: mx.array, fill: float) -> mx.array:
        """`x`, which has a row for each entry, with `fill` in those of the dropped ones."""
        index, end = self.arrays[0], self.length if self.ids is None else self.size
        if not self.dropped:
            return x
        return mx.where(per_row(index == scalar(end, index.dtype), x.ndim), scalar(fill, x.dtype), x)


def _placed(index: mx.array, length: int, mode: bounds.Mode, name: str) -> tuple[mx.array, bool]:
    """`index` in [0, length], and whether `length` may occur, which stands for any that is out of range."""
    span = facts.range_within(index, 0, length - 1) if index.size else (0, -1)  # Waits.
    if span and span[0] >= 0 and span[1] < length + (mode == "fill"):
        return index, span[1] == length
    if mode == "raise" or (length == 0 and mode != "fill"):
        bounds.require_within(
            index,
            -length,
            length - 1,
            lambda value: IndexError(f"{name} holds {value}, which is out of bounds for size {length}"),
        )
    places = bounds.resolve(mx.stop_gradient(index), length, mode if length else "fill")
    may_drop = mode == "fill" or (span is None and (mode == "raise" or length == 0))
    return mx.where(places < 0, scalar(length, places.dtype), places) if may_drop else places, may_drop


def entries_of(ids: mx.array, size: int, rows: mx.array | None, length: int, mode: bounds.Mode) -> Entries:
    """The entries that a user's vectors of integers name in `mode`."""
    # A narrow dtype may not hold `size`.
    ids, dropped = _placed(ids if ids.itemsize >= 4 else cast(ids, mx.int32), size, mode, "ids")
    if rows is not None:
        rows, stray = _placed(rows if rows.itemsize >= 4 else cast(rows, mx.int32), length, mode, "rows")
        if dropped := dropped or stray:
            no_id, no_row = scalar(size, ids.dtype), scalar(length, rows.dtype)
            is_out = mx.logical_or(ids == no_id, rows == no_row)
            ids, rows = mx.where(is_out, no_id, ids) if stray else ids, mx.where(is_out, no_row, rows)
    first, second = (None if index is None or seems_traced(index) else facts.of(index) for index in (ids, rows))
    return Entries(ids, size, rows, length, dropped, (first, second))


def _identity(dtype: mx.Dtype, reduction: Reduction) -> mx.array:
    if reduction == "sum":
        return widened(scalar(0, dtype))
    ends = INTEGER_RANGE.get(dtype) or ((False, True) if dtype == mx.bool_ else (-math.inf, math.inf))
    return scalar(ends[-1 if reduction == "min" else 0], dtype)


def _is_grouped(values: mx.array, entries: Entries) -> bool:
    return 0 not in (values.size, entries.total) and has_kernels(values, entries.total * (values.size // len(values)))


def _forward(values: mx.array, weights: mx.array | None, entries: Entries, reduction: Reduction) -> mx.array:
    shape, identity = (entries.size, *values.shape[1:]), _identity(values.dtype, reduction)
    check_size(shape, identity.dtype)
    if 0 in (values.size, entries.size, entries.total):
        return mx.full(shape, identity, identity.dtype)
    if entries.ids is not None and _is_grouped(values, entries):
        return grouping.reduce(values, entries.ids, entries.size, reduction, rows=entries.rows, weights=weights)
    if entries.ids is not None and reduction == "sum":
        sums = numpy_cpu.segment_sum(values, weights, entries.ids, entries.size, entries.rows)
        if sums is not None:
            return sums
    spec = IndexSpec(0, "fill" if entries.dropped else "trusted")
    if entries.rows is not None:
        values = gather(values, [entries.rows], spec, scalar(0, values.dtype))
    values = cast(values, identity.dtype)
    if weights is not None:
        values = values * per_row(weights, values.ndim)
    if entries.ids is None:
        return values
    start = mx.full(shape, identity, identity.dtype)
    return scatter(start, [entries.ids], values, spec, "add" if reduction == "sum" else reduction)


def _batched(
    reduction: Reduction, entries: Entries, axes: Sequence[int | None], primals: Arrays
) -> tuple[mx.array, int]:
    """The members of a batch, one after the other, as one reduction."""
    pairs = list(zip(primals, axes, strict=True))
    members = next(x.shape[axis] for x, axis in pairs if axis is not None)
    arrays = [mx.broadcast_to(x, (members, *x.shape)) if axis is None else mx.moveaxis(x, axis, 0) for x, axis in pairs]
    split = len(arrays) - len(entries.arrays)
    each = entries._replace(records=(None, None)).holding(arrays[split:])

    def joined(index: mx.array | None, end: int) -> mx.array | None:
        firsts = mx.arange(members, dtype=mx.int64)[:, None] * end
        return (
            None if index is None else mx.flatten(mx.where(index == end, members * end, cast(index, mx.int64) + firsts))
        )

    size, length = entries.size, entries.length
    whole = Entries(joined(each.ids, size), members * size, joined(each.rows, length), members * length, each.dropped)
    values, *weights = (mx.flatten(x, 0, 1) for x in arrays[:split])
    result = _reduce(values, weights[0] if weights else None, whole, reduction)
    return mx.reshape(result, (members, size, *result.shape[1:])), 0


def _reduce(values: mx.array, weights: mx.array | None, entries: Entries, reduction: Reduction = "sum") -> mx.array:
    """The reduction, in float32 for a sum of 16-bit floats. Only a sum has weights."""
    operands = [values] if weights is None else [values, weights]
    if not (entries.arrays and may_be_traced(*operands, *entries.arrays)):
        return _forward(values, weights, entries, reduction)

    may_derive = values.dtype in dtypes.REAL_FLOATING and _is_grouped(values, entries) and seems_traced(values)
    if may_derive and entries.rows is not None and entries.records[1] is not None:
        # The gradient needs this. What a rule evaluates keeps its graph, so a compiled step would sort at every call.
        on_gpu(grouping.grouping_of, entries.rows, entries.length)

    def read(primals: Arrays) -> tuple[mx.array, mx.array | None, Entries]:
        return primals[0], None if weights is None else primals[1], entries.holding(primals[len(operands) :])

    def vjp(cotangent: mx.array, *primals: mx.array) -> Arrays:
        x, scales, own = read(primals)
        gradients = [cast(_reduce(cotangent, scales, own.transposed), x.dtype)]
        if scales is not None:
            products = own.masked(_reduce(cotangent, None, own.transposed.reading) * _reduce(x, None, own.reading), 0)
            gradients.append(cast(mx.sum(products, tuple(range(scales.ndim, x.ndim))), scales.dtype))
        return gradients

    def jvp(tangents: Arrays, *primals: mx.array) -> mx.array:
        x, scales, own = read(primals)
        moved = _reduce(tangents[0], scales, own)
        return moved if scales is None else moved + _reduce(x, tangents[1], own)

    def mean_of_winners(*primals: mx.array) -> mx.array:
        """A linear function with the derivative of an extreme: ties share it equally, as in `.at[].max`."""
        x, _, own = read(primals)
        extremes = _reduce(_reduce(mx.stop_gradient(x), None, own, reduction), None, own.transposed.reading)
        candidates = _reduce(x, None, own.reading)
        wins = mx.stop_gradient(mx.logical_or(candidates == extremes, candidates != candidates))
        winners = _reduce(cast(wins, candidates.dtype), None, own.writing)
        return cast(_reduce(mx.where(wins, candidates, 0), None, own.writing) / mx.maximum(winners, 1), x.dtype)

    pull_back, push_forward = (vjp, jvp) if reduction == "sum" else derivatives_of(mean_of_winners, 1)
    function = with_rules(
        lambda *primals: [_forward(*read(primals), reduction)],
        pull_back,
        push_forward,
        lambda axes, *primals: _batched(reduction, entries, axes, primals),
    )
    return function(*operands, *map(mx.stop_gradient, entries.arrays))[0]


def _counts(entries: Entries) -> mx.array:
    def build() -> list[mx.array]:
        return [_reduce(mx.ones((entries.total,), mx.int32), None, entries.writing)]

    return ((None if entries.ids is None else facts.kept(entries.ids, ("counts", entries.size), build)) or build())[0]


def reduce(values: mx.array, weights: mx.array | None, entries: Entries, how: Reduction | None) -> mx.array:
    """The sum, minimum or maximum of each segment, or for None its mean. `weights` have the real dtype of `values`."""
    if weights is not None and (how in ("min", "max") or values.dtype == mx.float64):
        # The kernel scales only what it adds, and has no product of float64.
        products = cast(_reduce(values, weights, entries.reading), values.dtype)
        return reduce(products, None, entries.writing, how)
    result = _reduce(values, weights, entries, how or "sum")
    if how is None:
        result = result / per_row(cast(mx.maximum(_counts(entries), 1), result.dtype), result.ndim)
    return cast(result, values.dtype)


def softmax(values: mx.array, entries: Entries) -> mx.array:
    """The softmax of floats within each segment, and 0 for a dropped entry."""
    x, back = widened(values), entries.transposed
    greatest = _reduce(_reduce(mx.stop_gradient(x), None, entries, "max"), None, back)
    powers = mx.exp(entries.masked(x - greatest, -math.inf))
    return cast(powers / entries.masked(_reduce(_reduce(powers, None, entries), None, back), 1), values.dtype)
