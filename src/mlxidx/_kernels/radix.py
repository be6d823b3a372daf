"""Launches of the radix sort and the radix selection of long rows. Groups cannot wait for each other, so a pass is
three launches: count the digits, add the counts up, and move the items.

Each function takes items as unsigned words, and returns them rearranged along the last axis, and their indices.
"""

from typing import Final, NamedTuple

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, from_numpy
from mlxidx._kernels.launch import THREADS, Kernel, words
from mlxidx._kernels.sort_plan import Order, SortPlan, ordering_kernel, output, unread

# The items that a thread takes, by the size of a key. More would leave CUDA the registers for only two groups a core.
_PER_THREAD: Final = {4: 14, 8: 10}
# Counting is cut into about this many shares, which fill the GPU and are quickly added up.
_SHARES: Final = 1024

_PASS: Final = "per_row later"
_COUNT: Final = ordering_kernel(
    "radix_count", "original items extent", "before totals", f"{_PASS} length per_share", "digits"
)
_SCAN: Final = Kernel("radix_scan", "totals", "ends", "shares")
_MOVE: Final = ordering_kernel(
    "radix_move",
    "original items indices extent before ends",
    "out out_indices",
    f"{_PASS} length per_share kept moves_items",
    "prefix digits",
)
_NARROW: Final = Kernel("radix_narrow", "extent ends ranks", "narrowed out_ranks", f"{_PASS} shares", "prefix digits")


class _Tiling(NamedTuple):
    original: mx.array
    order: Order
    rows: int
    per_thread: int
    tiles: int  # In a row.
    per_share: int
    shares: int  # In a row.

    @classmethod
    def of(cls, items: mx.array, order: Order) -> "_Tiling":
        rows, per_thread = items.size // items.shape[-1], _PER_THREAD[max(items.itemsize, 4)]
        tiles = -(-items.shape[-1] // (per_thread * THREADS))
        per_share = min(-(-rows * tiles // _SHARES), tiles)
        return cls(items, order, rows, per_thread, tiles, per_share, -(-tiles // per_share))

    def numbers(self, extent: mx.array, later: int) -> dict[str, int]:
        sizes = {"length": self.original.shape[-1], "per_share": self.per_share, "shares": self.shares}
        return self.order.numbers(per_row=extent.ndim == 2, later=later, **sizes)

    def counts(self, items: mx.array, extent: mx.array, later: int = 0, pivot: bool = False) -> list[mx.array]:
        """The inputs `before` and `ends` of a pass."""
        table = (self.rows, self.shares, THREADS), mx.uint32
        numbers = self.numbers(extent, later)
        before, totals = _COUNT(
            [self.original, items, extent],
            numbers,
            [((self.rows, self.tiles, THREADS), mx.uint32), table],
            self.rows * self.shares,
            PIVOT=pivot,
            PER_THREAD=self.per_thread,
            **self.order.template(),
        )
        return [before, totals if self.shares == 1 else _SCAN([totals], numbers, [table], self.rows * THREADS // 32)[0]]

    def move(
        self, state: list[mx.array], extent: mx.array, later: int, plan: SortPlan, pivot: bool = False
    ) -> list[mx.array]:
        """One pass over the items and indices in `state`. Only the last leaves out what `plan` does not want."""
        *batch, length = self.original.shape
        kept, moves_items = length if later else plan.kept or length, bool(later) or plan.values
        shape = *batch, kept
        packed = self.rows, -(-length // 2)
        return _MOVE(
            [self.original, *state, extent, *self.counts(state[0], extent, later, pivot)],
            {**self.numbers(extent, later), "kept": kept, "moves_items": moves_items},
            [
                output(shape, self.original.dtype, moves_items),
                output(packed if later else shape, mx.int64, plan.indices),
            ],
            self.rows * self.tiles,
            PIVOT=pivot,
            INDEXED=plan.indices,
            PER_THREAD=self.per_thread,
            **self.order.template(),
        )


def _constant(values: list[int], word: mx.Dtype) -> mx.array:
    return from_numpy(np.array(values * (8 // len(values)), dtypes.TO_NUMPY[word]))


def _extent(items: mx.array, order: Order, known: tuple[int, int] | None) -> tuple[mx.array, int]:
    """The least and the greatest key, and the most passes that they can need."""
    ones = 2 ** (8 * items.itemsize) - 1
    if order.dtype not in dtypes.INTEGRAL or (known is None and items.itemsize < 4):
        return _constant([0, ones], items.dtype), items.itemsize
    flips = (INTEGER_RANGE[order.dtype][0] & ones) ^ (ones if order.descending else 0)
    if known is not None:
        low, high = sorted((value & ones) ^ flips for value in known)
        return _constant([low, high], items.dtype), max(-(-(high - low).bit_length() // 8), 1)
    # Wide integers seldom use all their bytes, and finding that out costs less than one pass.
    integers = mx.view(items, order.dtype)
    ends = [mx.min(integers), mx.max(integers)]
    pair = words(mx.stack(ends[::-1] if order.descending else ends))
    return pair ^ _constant([flips], items.dtype)[:2], items.itemsize


def sort(items: mx.array, order: Order, plan: SortPlan, known: tuple[int, int] | None = None) -> list[mx.array]:
    """A stable sort. Integers may have a `known` least and greatest value."""
    tiling, state = _Tiling.of(items, order), [items, unread(mx.int64)]
    extent, passes = _extent(items, order, known)
    for later in reversed(range(passes)):
        state = tiling.move(state, extent, later, plan)
    return state


def partition(items: mx.array, order: Order, plan: SortPlan, place: int) -> list[mx.array]:
    """The items below, equal to and above the one that a sort puts at `place`, each kind in its old order."""
    tiling = _Tiling.of(items, order)
    extent = _constant([0, 2 ** (8 * items.itemsize) - 1], items.dtype)
    ranks = mx.full((tiling.rows,), place, mx.uint32)
    for _ in range(items.itemsize):
        extent, ranks = _NARROW(
            [extent, tiling.counts(items, extent)[1], ranks],
            tiling.numbers(extent, 0),
            [((tiling.rows, 2), items.dtype), (ranks.shape, mx.uint32)],
            tiling.rows,
            **order.template(),
        )
    return tiling.move([items, unread(mx.int64)], extent, 0, plan, pivot=True)
