"""When the kernels sort, select and search, and their rule for `vmap`. Each function returns None where they do not."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any, Final

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays
from mlxidx._base import dtypes
from mlxidx._indexing import facts
from mlxidx._indexing.sort_keys import sort_keys
from mlxidx._kernels import launch, sorting
from mlxidx._kernels.float64 import bits_of, has_kernels, on_words
from mlxidx._kernels.sort_plan import Order, SortPlan
from mlxidx._mlx.compiling import cached_compile
from mlxidx._mlx.shapeless import is_shapeless
from mlxidx._mlx.tape import step
from mlxidx._mlx.tracing import is_traced, may_be_traced
from mlxidx._ops.ordering.mlx_ops import is_comparable

# Measured with CUDA. MLX 0.32.5 sorts a row in one group, which is mostly idle up to the first length. From the second,
# its merges take more passes than a radix sort. The counts are the elements that repay the launches.
_TINY_ROW, _TINY_ROWS_FROM = 128, 2**16
_RADIX_ROW, _RADIX_FROM = 2**16, 2**20
# MLX 0.32.5 gives each row of an `argmax` to one group, which is enough up to about this length.
LONG_ROW: Final = 2**20


def _serves(x: mx.array) -> bool:
    return has_kernels(x, x.size) and not is_shapeless()


def seems_traced(x: mx.array) -> bool:
    """`may_be_traced` without its first answer for a dtype and rank, which is always yes."""
    return may_be_traced(x) and may_be_traced(x)


@lru_cache(maxsize=256)
def _rowwise(launcher: Callable[..., Arrays], *options: Hashable) -> tuple[Callable[..., Arrays], ...]:
    """`launcher` as a function of words alone, without and with the rule that a batch is more rows."""

    def forward(words: mx.array) -> Arrays:
        return launcher(launch.words(words), *options)

    def batch(words: mx.array, axis: int) -> tuple[Arrays, list[int]]:
        results = ruled(mx.moveaxis(words, axis, 0))
        return results, [0] * len(results)

    ruled: Any = mx.custom_function(forward)
    ruled.vmap(batch)
    return forward, ruled


def _run(x: mx.array, traced: bool, launcher: Callable[..., Arrays], *options: Hashable) -> Arrays:
    forward, ruled = _rowwise(launcher, *options)
    if traced:
        return on_words(ruled, x)
    return on_words(partial(cached_compile, forward), x) if x.dtype == mx.float64 else cached_compile(forward, x)


def _range(x: mx.array) -> tuple[int, int] | None:
    """A known range that spares a pass, widened to whole digits so that few different ones are recorded."""
    if (known := facts.known_range(x)) is None:
        return None
    low, high = known
    bits = high.bit_length() if low >= 0 else max(high, ~low).bit_length() + 1
    span = 256 ** -(-bits // 8)
    if span >= 256**x.itemsize or (low < 0 and x.dtype in dtypes.UNSIGNED):
        return None
    return (0, span - 1) if low >= 0 else (-span // 2, span // 2 - 1)


def _pays(x: mx.array, plan: SortPlan) -> bool:
    length = x.shape[-1]
    if x.dtype == mx.float64 or not is_comparable(x) or 0 < (plan.kept or 0) <= sorting.FEW_KEPT:
        return True
    return (length <= _TINY_ROW and x.size >= _TINY_ROWS_FROM) or (length >= _RADIX_ROW and x.size >= _RADIX_FROM)


def arrange(x: mx.array, plan: SortPlan) -> tuple[mx.array | None, mx.array | None] | None:
    """The values or indices or both that `plan` asks for along the last axis."""
    if not (_serves(x) and _pays(x, plan)):
        return None
    if x.dtype == mx.complex64:
        return arrange(sort_keys(x, plan.descending), plan._replace(descending=False, values=False, indices=True))
    # A gather gives the values derivatives. It also keeps those of float64 out of device memory: see `bits_of`.
    if (traced := seems_traced(x)) or (plan.kept and x.dtype == mx.float64):
        plan = plan._replace(values=False, indices=True)
    results = _run(x, traced, sorting.arrange, Order(x.dtype, plan.descending), plan, _range(x))
    return mx.view(results[0], x.dtype) if plan.values else None, results[-1] if plan.indices else None


def _first_index(x: mx.array, axis: int, order: Order) -> mx.array:
    rows = x if axis == x.ndim - 1 else mx.moveaxis(x, axis, -1)
    return _run(rows, seems_traced(x), sorting.first_index, order)[0]


def extreme_index(x: mx.array, axis: int, largest: bool) -> mx.array | None:
    """The index of the first NaN, or else of the first extreme, without `axis`."""
    is_long = x.shape[axis] >= LONG_ROW or x.dtype == mx.float64
    if x.dtype == mx.complex64 or not (is_long and _serves(x)):
        return None
    return step(_first_index, x, axis, Order(x.dtype, largest, nan_first=True))


@lru_cache
def _search_function(order: Order, wanted: sorting.Search) -> Callable[[mx.array, mx.array], mx.array]:
    def batch(primals: Arrays, axes: tuple[int | None, int | None]) -> tuple[mx.array, int | None]:
        if axes[0] is None:
            return ruled(*primals), axes[1]
        tables = mx.moveaxis(primals[0], axes[0], 0)
        values = [primals[1]] * len(tables) if axes[1] is None else mx.moveaxis(primals[1], axes[1], 0)
        return mx.stack(list(map(ruled, tables, values))), 0

    ruled: Any = mx.custom_function(lambda items, values: sorting.search(items, values, order, wanted))
    ruled.vmap(batch)
    return ruled


def search(ascending: mx.array, values: mx.array, wanted: sorting.Search) -> mx.array | None:
    """Where each of `values` belongs in a sorted vector of their dtype, or whether it is there."""
    if values.dtype == mx.complex64 or not _serves(values):
        return None
    if wanted != "member" and values.dtype != mx.float64 and is_comparable(values):
        return None
    function = _search_function(Order(values.dtype), wanted)
    return on_words(partial(function, bits_of(ascending)), values)


def run_starts(x: mx.array) -> mx.array | None:
    """Whether each entry of a vector differs from the one before it."""
    if x.dtype == mx.complex64 or not _serves(x) or is_traced(x):
        return None
    return on_words(sorting.run_starts, x, Order(x.dtype))
