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


def _build(ids: mx.array, size: int) -> Arrays:
    keys, order = cast(mx.flatten(ids), mx.uint32), Order(mx.uint32)
    if (known := facts.of(ids)) is not None and known.ascending:
        entries = mx.arange(ids.size, dtype=mx.uint32)
    else:
        keys, entries = sorting.arrange(keys, order, SortPlan(), (0, size))
    starts = sorting.search(keys, mx.arange(0, size + 1, dtype=mx.uint32), order, "left")
    return cast(entries, mx.uint32), cast(starts, mx.uint32)


def is_kept(ids: mx.array, size: int) -> bool:
    """Whether `reduce` would find the grouping ready."""
    return facts.kept(ids, ("grouping", size)) is not None


@lru_cache
def _launches(dtype: mx.Dtype, reduction: Reduction, names: tuple[str, ...]) -> Callable[..., Arrays]:
    return lambda words, *arrays: [segments.reduce(words, dtype, reduction, **dict(zip(names, arrays, strict=True)))]


def reduce(
    values: mx.array,
    ids: mx.array,
    size: int,
    reduction: Reduction,
    rows: mx.array | None = None,
    weights: mx.array | None = None,
) -> mx.array:
    """For each id below `size`, the reduction of the real `values[rows] * weights` that have it, by kernels.

    `ids` lie in [0, size], and the entries with the id `size` are left out. Nothing is empty. Sums of 16-bit floats
    are float32. The first use of `ids` that can keep facts waits for their grouping. This has no rules for transforms.
    """

    def launch(words: mx.array) -> mx.array:
        order, starts = facts.kept(ids, ("grouping", size), lambda: _build(ids, size)) or ()  # Waits.
        given = {"order": order, "starts": starts, "rows": rows, "weights": weights}
        arrays = {name: array for name, array in given.items() if array is not None}
        return cached_compile(_launches(values.dtype, reduction, tuple(arrays)), words, *arrays.values())[0]

    result = on_words(launch, values)
    if result.dtype == mx.float32:
        return result
    return mx.view(result, values.dtype) if result.itemsize == values.itemsize else cast(result, values.dtype)
