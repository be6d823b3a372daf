"""The twin of the sorting kernels, made of MLX's own sort."""

from collections.abc import Callable

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.convert import cast
from mlxidx._indexing.sort_keys import sort_keys
from mlxidx._kernels.sort_plan import SortPlan
from mlxidx._mlx import gaps
from mlxidx._mlx.objects import mlx_get
from mlxidx._mlx.shapeless import is_shapeless
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tape import step


def is_comparable(x: mx.array) -> bool:
    """Whether MLX orders `x` rightly. An Apple GPU may take subnormals for zero, so it gets keys if a trace allows."""
    return x.dtype in dtypes.INTEGRAL or (x.dtype in dtypes.REAL_FLOATING and (backend() != "metal" or is_shapeless()))


def comparable(x: mx.array, descending: bool = False) -> mx.array:
    """An array that MLX puts in the order wanted for `x`, on the current stream."""
    if x.dtype in dtypes.REAL_FLOATING and is_comparable(x):
        return step(mx.stop_gradient, step(mx.negative, x) if descending else x)
    return step(sort_keys, x, descending)


def _in_batches(sorter: Callable[[mx.array, int], mx.array], x: mx.array) -> mx.array:
    """`sorter` on as many rows at a time as the back end allows."""
    length, limit = x.shape[-1], gaps.sortable_rows()
    if x.size // length <= limit:
        return step(sorter, x, -1)
    rows = mx.reshape(x, (-1, length))
    batches = [sorter(rows[start : start + limit], 1) for start in range(0, len(rows), limit)]
    return mx.reshape(mx.concatenate(batches), x.shape)


def arrange(x: mx.array, plan: SortPlan) -> tuple[mx.array | None, mx.array | None]:
    """The values or else the indices that `plan` asks for along the last axis. A sort satisfies any pivots."""
    if is_comparable(x) and not (plan.indices or plan.descending or plan.kept):
        return _in_batches(mx.sort, x), None
    order = _in_batches(mx.argsort, comparable(x, plan.descending))
    return None, cast(step(mlx_get, order, (..., slice(plan.kept))) if plan.kept else order, mx.int64)
