"""The entries of an index array listed by value, which lets a GPU reduce by index without atomics."""

from collections.abc import Callable
from functools import lru_cache

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays
from mlxidx._base.convert import cast
from mlxidx._indexing import facts
from mlxidx._kernels import segments, sorting
from mlxidx._kernels.float64 import on_words
from mlxidx._kernels.segments import Reduction
from mlxidx._kernels.sort_plan import Order, SortPlan
from mlxidx._mlx.compiling import cached_compile


@lru_cache(maxsize=64)
def _grouper(size: int, is_sorted: bool) -> Callable[[mx.array], Arrays]:
    def group(ids: mx.array) -> Arrays:
        keys, order = cast(mx.flatten(ids), mx.uint32), Order(mx.uint32)
        if is_sorted:
            entries = mx.arange(ids.size, dtype=mx.uint32)
        else:
            keys, entries = sorting.arrange(keys, order, SortPlan(), (0, size))
        starts = sorting.search(keys, mx.arange(0, size + 1, dtype=mx.uint32), order, "left")
        return cast(entries, mx.uint32), cast(starts, mx.uint32)

    return group


def _build(ids: mx.array, size: int) -> Arrays:
    """The entries in the stable order of their ids, and where each id starts among them."""
    known = facts.of(ids)
    return cached_compile(_grouper(size, known is not None and known.ascending), mx.stop_gradient(ids))


def grouping_of(ids: mx.array, size: int) -> Arrays:
    """`_build`, kept for as long as `ids` keep their values."""
    return facts.kept(ids, ("grouping", size), lambda: _build(ids, size)) or ()  # Waits.


@lru_cache
def _launches(dtype: mx.Dtype, reduction: Reduction, names: tuple[str, ...]) -> Callable[..., Arrays]:
    return lambda words, *arrays: [segments.reduce(words, dtype, reduction, **dict(zip(names, arrays, strict=True)))]


def reduce_words(
    words: mx.array, /, dtype: mx.Dtype, ids: mx.array, size: int, reduction: Reduction, **others: mx.array | None
) -> mx.array:
    """`segments.reduce` by `ids`, which lie in [0, size]. The entries with the id `size` are left out.

    Nothing is empty. The first use of ids that can keep facts waits for their grouping. There are no rules for
    transforms.
    """
    order, starts = grouping_of(ids, size)  # Waits.
    arrays = {name: x for name, x in {"order": order, "starts": starts, **others}.items() if x is not None}
    return cached_compile(_launches(dtype, reduction, tuple(arrays)), words, *arrays.values())[0]


def reduce(values: mx.array, ids: mx.array, size: int, reduction: Reduction, **others: mx.array | None) -> mx.array:
    """`reduce_words` for real numbers. Sums of 16-bit floats are float32."""
    result = on_words(reduce_words, values, values.dtype, ids, size, reduction, **others)
    if result.dtype == mx.float32:
        return result
    return mx.view(result, values.dtype) if result.itemsize == values.itemsize else cast(result, values.dtype)
