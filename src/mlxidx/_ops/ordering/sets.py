"""Distinct values and membership."""

from itertools import compress
from typing import Final, NamedTuple

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.convert import cast, from_numpy, scalar, to_numpy
from mlxidx._indexing import compaction, facts
from mlxidx._indexing.primitives import gather, histogram, scatter_set
from mlxidx._indexing.scan import running_sum
from mlxidx._indexing.scatter import scatter
from mlxidx._indexing.spec import IndexSpec
from mlxidx._kernels.float64 import as_bits, can_move, handed_over
from mlxidx._kernels.sort_plan import SortPlan
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import any_traced, may_be_traced, require_values, schedule
from mlxidx._ops.ordering import kernels
from mlxidx._ops.ordering.dispatch import arrange
from mlxidx._ops.ordering.mlx_ops import comparable
from mlxidx._ops.ordering.sorting import insertion_points, sort

_KNOWN: Final = IndexSpec(0, "trusted")
_DISTINCT: Final = IndexSpec(0, "trusted", distinct=True)


class Wanted(NamedTuple):
    """Which results to find beside the values, in the order in which they follow them."""

    first: bool = False
    inverse: bool = False
    counts: bool = False

    @property
    def plan(self) -> SortPlan:
        """The sort from which they follow."""
        return SortPlan(indices=self.first or self.inverse)


def _by_counting(x: mx.array, low: int, high: int, wanted: Wanted) -> list[mx.array]:
    """For integers in a range no longer than `x`: count each one, and keep those that occur."""
    if 0 <= low <= high - low:
        low = 0  # A table at most twice as long spares a pass over x.
    # The difference may wrap in a signed dtype, but is right when read as unsigned.
    bins = mx.view(x - scalar(low, x.dtype), dtypes.UNSIGNED_OF_SIZE[x.itemsize]) if low else x
    counts = histogram(bins, high - low + 1)
    occurs = counts != 0
    found = compaction.positions(occurs)  # Waits.
    results = [cast(found, x.dtype) + scalar(low, x.dtype) if low else cast(found, x.dtype)]
    if wanted.first:
        firsts = scatter(mx.full(counts.shape, x.size, mx.int32), [bins], mx.arange(x.size), _KNOWN, "min")
        results.append(gather(firsts, [found], _DISTINCT))
    if wanted.inverse:
        results.append(gather(running_sum(occurs, 0, mx.int64) - 1, [bins], _KNOWN))
    if wanted.counts:
        results.append(gather(counts, [found], _DISTINCT))
    return results


def _run_starts(ordered: mx.array) -> mx.array:
    """Whether each of some sorted values starts a run."""
    if (is_new := kernels.run_starts(ordered)) is not None:
        return is_new
    keys = comparable(ordered)
    return mx.concatenate([mx.array([True]), (keys[1:] != keys[:-1]) | (ordered != ordered)[1:]])


def _by_sorting_words(words: mx.array, wanted: Wanted) -> list[mx.array]:
    """float64 stays words throughout, since each way to the CPU stream and back is a wait."""
    ordered, is_new, *indices = kernels.float64_runs(words, wanted.plan)
    schedule(is_new)
    return _of_runs(ordered, is_new, [facts.note(order, 0, words.size - 1) for order in indices], wanted)


def _by_sorting(x: mx.array, wanted: Wanted) -> list[mx.array]:
    if can_move(x.size, x):
        words, *others = handed_over(_by_sorting_words, x, wanted)
        return [mx.view(words, x.dtype), *others]
    ordered, *indices = arrange(x, 0, wanted.plan)
    schedule(ordered)  # The sort runs while the rest is planned.
    return _of_runs(ordered, _run_starts(ordered), indices, wanted)


def _inverse(is_new: mx.array, indices: list[mx.array]) -> mx.array:
    ranks = running_sum(mx.stop_gradient(is_new), 0, mx.int32) - 1
    return cast(scatter_set(ranks, indices, ranks, _DISTINCT), mx.int64)


def _of_runs(ordered: mx.array, is_new: mx.array, indices: list[mx.array], wanted: Wanted) -> list[mx.array]:
    """The results for sorted values, which are only moved."""
    if not any(wanted):
        return [compaction.compress(ordered, is_new)]  # Waits.
    starts = compaction.positions(is_new)  # Waits.
    results = [gather(ordered, [starts], _DISTINCT)]
    if wanted.first:
        results.append(gather(indices[0], [starts], _DISTINCT))
    if wanted.inverse:
        results.append(_inverse(is_new, indices))
    if wanted.counts:
        results.append(mx.concatenate([starts[1:], mx.array([ordered.size], mx.int64)]) - starts)
    return results


def _of_size(x: mx.array, wanted: Wanted, size: int, fill: mx.array | None) -> list[mx.array]:
    """The first `size` results, without a wait. The padding is `fill` or the least value, and its count is 0."""
    if x.size == 0:
        zeros = mx.zeros((size,), mx.int64)
        values = mx.zeros((size,), x.dtype) if fill is None else mx.broadcast_to(fill, (size,))
        return [values, *compress([zeros, mx.zeros((0,), mx.int64), zeros], wanted)]
    ordered, *indices = arrange(x, 0, wanted.plan)
    ends = compaction.first_positions(is_new := _run_starts(ordered), size + 1)
    starts = mx.maximum(ends[:-1], 0)
    values = gather(ordered, [starts], _KNOWN)
    results = [values if fill is None else mx.where(ends[:-1] < 0, fill, values)]
    if wanted.first:
        results.append(gather(indices[0], [starts], _KNOWN))
    if wanted.inverse:
        results.append(_inverse(is_new, indices))
    if wanted.counts:
        ends = mx.where(ends < 0, scalar(x.size, ends.dtype), ends)
        results.append(ends[1:] - ends[:-1])
    return results


def _by_numpy(x: mx.array, wanted: Wanted) -> list[mx.array]:
    """On the CPU NumPy's sort is many times faster than MLX's, and `x` had to be evaluated anyway."""
    if not any(wanted) and x.dtype not in dtypes.REAL_FLOATING:
        # For the values alone NumPy 2.4 hashes these, which takes up to 80 times as long as its sort.
        return _by_numpy(x, Wanted(counts=True))[:1]
    found = np.unique(to_numpy(x), *wanted, equal_nan=False)  # type: ignore[call-overload]
    values, *others = found if any(wanted) else [found]
    return [from_numpy(values, x.dtype), *map(from_numpy, others)]


def unique(x: mx.array, wanted: Wanted, size: int | None = None, fill: mx.array | None = None) -> list[mx.array]:
    """The sorted distinct values, with each NaN distinct, and the int64 results that are wanted."""
    flat = facts.share(mx.flatten(cast(x, mx.uint8) if x.dtype == mx.bool_ else x), x)
    may_count = size is None and flat.dtype in dtypes.INTEGRAL and x.size > facts.FEW
    span = facts.value_range(flat) if may_count else None  # Waits.
    if size is not None:
        values, *others = _of_size(flat, wanted, size, fill)
    elif span and span[1] - span[0] < x.size // 2:
        values, *others = _by_counting(mx.stop_gradient(flat), *span, wanted)
    else:
        if may_be_traced(flat):
            require_values(flat, compaction.PURPOSE, "pass size= to a unique_* function")  # Waits.
        on_host = x.size == 0 or (backend() == "cpu" and not as_bits(flat, x.size) and not any_traced(flat))
        values, *others = (_by_numpy if on_host else _by_sorting)(flat, wanted)
    results = [cast(values, x.dtype), *(cast(other, mx.int64) for other in others)]
    if wanted.inverse:
        last = (len(values) if size is None else x.size) - 1
        results[1 + wanted.first] = facts.note(mx.reshape(results[1 + wanted.first], x.shape), 0, last)
    return results


def is_member(x: mx.array, members: mx.array) -> mx.array:
    """Whether each element of `x` equals one of `members`, which have its dtype."""
    if x.size == 0 or members.size == 0:
        return mx.zeros(x.shape, mx.bool_)
    table = sort(mx.flatten(mx.stop_gradient(members)), 0, False)
    if (found := kernels.search(table, x, "member")) is not None:
        return found
    nearest = gather(table, [insertion_points(table, x, "left")], IndexSpec(0, "clip"))
    return mx.logical_and(comparable(nearest) == comparable(x), x == x)
