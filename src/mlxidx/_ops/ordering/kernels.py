"""When the kernels sort, select and search, and their rule for `vmap`. Each function returns None where they do not."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Final, TypeAlias

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays
from mlxidx._base import dtypes
from mlxidx._indexing import facts
from mlxidx._indexing.primitives import gather
from mlxidx._indexing.sort_keys import sort_keys
from mlxidx._indexing.spec import IndexSpec
from mlxidx._kernels import sorting
from mlxidx._kernels.float64 import bits_of, handed_over, has_kernels, on_words
from mlxidx._kernels.sort_plan import Order, SortPlan
from mlxidx._mlx.compiling import cached_compile
from mlxidx._mlx.objects import mlx_copy
from mlxidx._mlx.shapeless import is_shapeless
from mlxidx._mlx.tape import step
from mlxidx._mlx.tracing import may_be_traced
from mlxidx._ops.ordering.mlx_ops import is_comparable

# Measured with CUDA. MLX 0.32.5 sorts a row in one group, which is mostly idle up to the first length. From the second,
# its merges take more passes than a radix sort. The counts are the elements that repay the launches.
_TINY_ROW, _TINY_ROWS_FROM = 128, 2**16
_RADIX_ROW, _RADIX_FROM = 2**16, 2**20
# MLX 0.32.5 gives each row of an `argmax` to one group, which is enough up to about this length.
LONG_ROW: Final = 2**19

_Launcher: TypeAlias = Callable[[mx.array], Arrays]


def _serves(x: mx.array) -> bool:
    return has_kernels(x, x.size) and not is_shapeless()


def seems_traced(x: mx.array) -> bool:
    """`may_be_traced` without its first answer for a dtype and rank, which is always yes."""
    return may_be_traced(x) and may_be_traced(x)


def picked(x: mx.array, indices: mx.array, axis: int) -> mx.array:
    """The entries of `x` at indices along `axis` that are in range and distinct."""
    return gather(x, [indices], IndexSpec(axis, "trusted", along=True, distinct=True))


def _with_rule(launcher: _Launcher) -> _Launcher:
    """`launcher`, with the rule that a batch is more rows."""

    def batch(words: mx.array, axis: int) -> tuple[Arrays, list[int]]:
        results = ruled(mx.moveaxis(words, axis, 0))
        return results, [0] * len(results)

    ruled: Any = mx.custom_function(launcher)
    ruled.vmap(batch)
    return ruled


def _rowwise(launcher: _Launcher, dtype: mx.Dtype, has_values: bool, traced: _Launcher) -> _Launcher:
    """A step that gives the results of `launcher` for an array of `dtype`, or under a transform those of `traced`.

    With `has_values`, the first result holds items.
    """

    def typed(results: Arrays) -> Arrays:
        return [mx.view(results[0], dtype), *results[1:]] if has_values else results

    def whole(x: mx.array) -> Arrays:
        return typed(launcher(bits_of(x)))

    def from_cpu(x: mx.array) -> Arrays:
        return typed(handed_over(cached_compile, launcher, x))

    eager = from_cpu if dtype == mx.float64 else partial(cached_compile, whole)
    return lambda x: traced(mlx_copy(x)) if seems_traced(x) else eager(x)


@lru_cache(maxsize=256)
def _arranger(dtype: mx.Dtype, plan: SortPlan, known: tuple[int, int] | None) -> _Launcher:
    def launcher(plan: SortPlan) -> _Launcher:
        return lambda words: sorting.arrange(words, Order(dtype, plan.descending), plan, known)

    def traced(x: mx.array) -> Arrays:
        (order,) = on_words(ruled, x)
        values = [picked(x, order, x.ndim - 1)] if plan.values else []  # A gather gives them derivatives.
        return values + [order] * plan.indices

    ruled = _with_rule(launcher(plan._replace(values=False, indices=True)))
    return _rowwise(launcher(plan), dtype, plan.values, traced)


def _range(x: mx.array) -> tuple[int, int] | None:
    """A known range that spares a pass, widened to whole digits so that few different ones are recorded."""
    if x.dtype not in dtypes.INTEGRAL or (known := facts.known_range(x)) is None:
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
    results = step(_arranger(x.dtype, plan, _range(x)), x)
    return results[0] if plan.values else None, results[-1] if plan.indices else None


@lru_cache
def _indexer(launcher: Callable[[mx.array, Order], Arrays], order: Order) -> _Launcher:
    """The step for a launcher whose results have no derivatives."""

    def launch(words: mx.array) -> Arrays:
        return launcher(words, order)

    return _rowwise(launch, order.dtype, False, partial(on_words, _with_rule(launch)))


def extreme_index(x: mx.array, axis: int, largest: bool) -> mx.array | None:
    """The index of the first NaN, or else of the first extreme, without `axis`."""
    is_long = x.shape[axis] >= LONG_ROW or x.dtype == mx.float64
    if x.dtype == mx.complex64 or not (is_long and _serves(x)):
        return None
    rows = x if axis == x.ndim - 1 else step(mx.moveaxis, x, axis, -1)
    return step(_indexer(sorting.first_index, Order(x.dtype, largest, nan_first=True)), rows)[0]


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
    return on_words(lambda words, table: function(table, words), values, bits_of(ascending))


def run_starts(x: mx.array) -> mx.array | None:
    """Whether each entry of a vector differs from the one before it."""
    if x.dtype == mx.complex64 or not _serves(x):
        return None
    return _indexer(sorting.run_starts, Order(x.dtype))(x)[0]


@lru_cache
def _run_finder(plan: SortPlan) -> _Launcher:
    def launch(words: mx.array) -> Arrays:
        ordered, *indices = sorting.arrange(words, order := Order(mx.float64), plan)
        return [ordered, *sorting.run_starts(ordered, order), *indices]

    return launch


def float64_runs(words: mx.array, plan: SortPlan) -> Arrays:
    """For the words of a float64 vector that is not traced: those in order, their `run_starts`, and any indices."""
    return cached_compile(_run_finder(plan), words)
