"""The routes through our kernels, in the form that `mlx_ops` describes. They check every index as they read it."""

from functools import partial

import mlx.core as mx

from mlxidx._autodiff.rules import Function
from mlxidx._base.convert import scalar
from mlxidx._indexing import facts, grouping, sort_keys
from mlxidx._indexing.backends.mlx_ops import with_totals
from mlxidx._indexing.dispatch import can_group
from mlxidx._indexing.rows import Rows
from mlxidx._indexing.spec import Access, kernel_dims
from mlxidx._kernels import float64, gather_scatter, launch, scatter_reduce
from mlxidx._kernels.segments import Reduction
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


def _names_rows(access: Access) -> bool:
    return access.spec.mode == "trusted" and len(access.lengths) == access.outer == 1 and not access.spec.along


def grouped(access: Access, reduction: Reduction) -> Function:
    """A sum, minimum or maximum by the entries' grouping, which an index array keeps. It serves float64 as bits."""

    def on_words(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        ids, size = indices[0], access.length
        if not _names_rows(access):
            rows = Rows.of(x, access.spread(indices), access.spec)
            size = rows.places
            ids = mx.where(rows.positions < 0, scalar(size, rows.positions.dtype), rows.positions)
        shape = ids.size, access.size // size
        values = mx.reshape(values, shape) if values.ndim else mx.broadcast_to(values, shape)
        initial = None if access.spec.onto_zeros else mx.reshape(x, (size, -1))
        result = grouping.reduce_words(values, access.dtype, ids, size, reduction, initial=initial)
        return mx.reshape(result, access.shape)

    def call(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        return mx.view(float64.on_words(on_words, x, float64.bits_of(values), *indices), access.dtype)

    return call


def ordered_add(access: Access) -> Function:
    """A sum of entries that are first ordered by destination. An index array that has been read keeps its order."""

    def add(x: mx.array, values: mx.array, order: mx.array, *indices: mx.array) -> mx.array:
        totals = scatter_reduce.accumulate(kernel_dims(access, indices), values, access.shape, order=order)
        return with_totals(access, x, totals)

    by_grouping = grouped(access, "sum") if can_group(access) and _names_rows(access) else None
    run = _recorded(access, add)
    find = _recorded(access, lambda *indices: scatter_reduce.order_by_destination(kernel_dims(access, indices)))

    def call(x: mx.array, values: mx.array, *indices: mx.array) -> mx.array:
        known = facts.of(indices[0]) if len(indices) == 1 and access.spec.mode == "trusted" else None
        if known and known.exact and by_grouping:
            return by_grouping(x, values, *indices)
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
