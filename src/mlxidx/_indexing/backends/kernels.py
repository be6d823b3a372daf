"""The routes through our kernels, in the form that `mlx_ops` describes. They check every index as they read it."""

from functools import partial

import mlx.core as mx

from mlxidx._autodiff.rules import Function
from mlxidx._indexing import facts, sort_keys
from mlxidx._indexing.backends.mlx_ops import with_totals
from mlxidx._indexing.spec import Access, kernel_dims
from mlxidx._kernels import gather_scatter, launch, scatter_reduce
from mlxidx._mlx.compiling import cached_compile
from mlxidx._mlx.objects import mlx_copy


def _recorded(access: Access, function: Function) -> Function:
    """`function`, replayed from a recording. Joining more than two index arrays would compile for each size."""

    def listed(*arrays: mx.array) -> list[mx.array]:
        return [function(*map(mlx_copy, arrays))]

    run = partial(cached_compile, listed) if len(access.lengths) <= 2 else listed
    return lambda *arrays: run(*arrays)[0]


def gather(access: Access, staged: bool) -> Function:
    """A read."""

    def call(x: mx.array, fills: mx.array, *indices: mx.array) -> mx.array:
        dims = kernel_dims(access, indices)
        if staged:
            return gather_scatter.gather_staged(x, dims, fills, access.selected_shape)
        return gather_scatter.gather(x, access.spec.axis, dims, fills, access.selected_shape)

    return _recorded(access, call)


def scatter_set(access: Access) -> Function:
    """An assignment."""
    return _recorded(access, lambda x, values, *i: gather_scatter.scatter_set(x, kernel_dims(access, i), values))


def scatter_add(access: Access) -> Function:
    """A sum by atomics."""

    def call(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        return with_totals(access, x, scatter_reduce.accumulate(kernel_dims(access, indices), values, access.shape))

    return _recorded(access, call)


def ordered_add(access: Access) -> Function:
    """A sum of entries that are first ordered by destination. An index array that has been read keeps its order."""

    def add(x: mx.array, values: mx.array, order: mx.array, *indices: mx.array) -> mx.array:
        totals = scatter_reduce.accumulate(kernel_dims(access, indices), values, access.shape, order=order)
        return with_totals(access, x, totals)

    run = _recorded(access, add)
    find = _recorded(access, lambda *indices: scatter_reduce.order_by_destination(kernel_dims(access, indices)))

    def call(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        known = facts.of(indices[0]) if len(indices) == 1 and access.spec.mode == "trusted" else None
        kept = facts.kept(indices[0], "by destination", lambda: [find(*indices)]) if known and known.exact else None
        return run(x, values, kept[0] if kept else find(*indices), *indices)

    return call


def min_max(access: Access, largest: bool) -> Function:
    """A minimum or maximum of items of up to 4 bytes."""

    def call(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        wide = sort_keys.keyable(values)
        rule = sort_keys.key_rule(wide.dtype, largest)
        keys = scatter_reduce.accumulate(kernel_dims(access, indices), launch.words(wide), access.shape, rule)
        return sort_keys.with_winners(x, keys, largest)

    return _recorded(access, call)
