"""Launches of the kernels that sort, select and search along the last axis. They take items as unsigned words."""

from typing import Final, Literal, TypeAlias

import mlx.core as mx

from mlxidx._kernels import radix
from mlxidx._kernels.launch import FLIGHT, THREADS, groups_for
from mlxidx._kernels.sort_plan import Order, SortPlan, ordering_kernel, output, unread

Search: TypeAlias = Literal["left", "right", "member"]

# The items that a thread takes in `sort_tile` and in `select_tile`.
_SORTED_PER_THREAD: Final = 8
_SELECTED_PER_THREAD: Final = 16
# The longest row that one launch sorts.
SHORT_ROW: Final = _SORTED_PER_THREAD * THREADS
# Selecting by tiles pays if it drops three quarters of each.
FEW_KEPT: Final = _SELECTED_PER_THREAD * THREADS // 4
# `select_first` cuts the rows into about this many shares, each a multiple of what a group reads at once.
_SHARES: Final = 512
_LEAST_SHARE: Final = 4096
_SEARCHES: Final = {"LEFT": 0, "RIGHT": 1, "MEMBER": 2}

_SORT_TILE: Final = ordering_kernel(
    "sort_tile", "items indices", "out out_indices", "rows length levels kept moves_items indexed carried"
)
_SELECT_TILE: Final = ordering_kernel(
    "select_tile", "items indices", "out out_indices", "length kept out_length carried", "prefix"
)
_SELECT_FIRST: Final = ordering_kernel(
    "select_first", "items indices", "out out_indices", "length share carried", "prefix"
)
_SEARCH: Final = ordering_kernel("search", "items values", "out", "length size wanted", "", **_SEARCHES)
_RUN_STARTS: Final = ordering_kernel("run_starts", "items", "out", "size length")


def _sort_short(items: mx.array, indices: mx.array | None, order: Order, plan: SortPlan) -> list[mx.array]:
    *batch, length = items.shape
    rows, levels, kept = items.size // length, (length - 1).bit_length(), plan.kept or length
    flags = {"moves_items": plan.values, "indexed": plan.indices, "carried": indices is not None}
    return _SORT_TILE(
        [items, unread(mx.uint32) if indices is None else indices],
        order.numbers(rows=rows, length=length, levels=levels, kept=kept, **flags),
        [output((*batch, kept), items.dtype, plan.values), output((*batch, kept), mx.int64, plan.indices)],
        -(-(rows << levels) // SHORT_ROW),
        PER_THREAD=_SORTED_PER_THREAD,
        **order.template(),
    )


def _select_by_tiles(items: mx.array, indices: mx.array | None, order: Order, kept: int) -> list[mx.array]:
    *batch, length = items.shape
    full, rest = divmod(length, _SELECTED_PER_THREAD * THREADS)
    shape = *batch, full * kept + min(rest, kept)
    return _SELECT_TILE(
        [items, unread(mx.uint32) if indices is None else indices],
        order.numbers(length=length, kept=kept, out_length=shape[-1], carried=indices is not None),
        [(shape, items.dtype), (shape, mx.uint32)],
        items.size // length * (full + (rest > 0)),
        PER_THREAD=_SELECTED_PER_THREAD,
        **order.template(),
    )


def _first_few(items: mx.array, order: Order, plan: SortPlan, kept: int) -> list[mx.array]:
    indices = None
    while items.shape[-1] > max(2 * kept, SHORT_ROW // 4):
        items, indices = _select_by_tiles(items, indices, order, kept)
    return _sort_short(items, indices, order, plan)


def _first_many(items: mx.array, order: Order, plan: SortPlan, kept: int) -> list[mx.array]:
    front, indices = radix.partition(items, order, plan._replace(values=True), kept - 1)
    results = arrange(front, order, plan._replace(kept=None))
    return [results[0], mx.take_along_axis(indices, results[-1], -1) if plan.indices else indices]


def arrange(items: mx.array, order: Order, plan: SortPlan, known: tuple[int, int] | None = None) -> list[mx.array]:
    """The results that `plan` asks for. Integers may have a `known` least and greatest value."""
    length = items.shape[-1]
    if plan.kept and plan.kept <= FEW_KEPT:
        results = _first_few(items, order, plan, plan.kept)
    elif length <= SHORT_ROW:
        results = _sort_short(items, None, order, plan)
    elif plan.kept and 2 * plan.kept <= length:
        results = _first_many(items, order, plan, plan.kept)
    elif len(plan.pivots) == 1:
        results = radix.partition(items, order, plan, plan.pivots[0])
    else:
        results = radix.sort(items, order, plan, known)
    return results[:1] * plan.values + results[1:] * plan.indices


def first_index(items: mx.array, order: Order) -> list[mx.array]:
    """The int64 index of the item that a stable sort puts first in each row."""
    *batch, length = items.shape
    if length < THREADS:  # Most of a group would be idle.
        return [mx.squeeze(_sort_short(items, None, order, SortPlan(values=False, kept=1))[1], -1)]
    rows, indices, carried = items.size // length, unread(mx.int64), False
    share = -(-items.size // (_SHARES * _LEAST_SHARE)) * _LEAST_SHARE
    while length > 1:
        shares = -(-length // share)
        shape = (*batch, shares) if shares > 1 else tuple(batch)
        items, indices = _SELECT_FIRST(
            [items, indices],
            order.numbers(length=length, share=min(share, length), carried=carried),
            [(shape, items.dtype), (shape, mx.int64)],
            rows * shares,
            **order.template(),
        )
        length, carried = shares, True
    return [indices]


def search(items: mx.array, values: mx.array, order: Order, wanted: Search) -> mx.array:
    """Where in the sorted vector `items` each of `values` belongs, as int64, or whether it is a member."""
    numbers = order.numbers(length=items.size, size=values.size, wanted=_SEARCHES[wanted.upper()])
    result = values.shape, mx.bool_ if wanted == "member" else mx.int64
    return _SEARCH([items, values], numbers, [result], groups_for(values.size, THREADS), **order.template())[0]


def run_starts(items: mx.array, order: Order) -> list[mx.array]:
    """Whether each item differs from the one before it in its row."""
    numbers = order.numbers(size=items.size, length=items.shape[-1])
    groups = groups_for(items.size, THREADS * FLIGHT)
    return _RUN_STARTS([items], numbers, [(items.shape, mx.bool_)], groups, **order.template())
