"""Diagonals, read and written."""

from functools import lru_cache, partial

import mlx.core as mx

from mlxidx._autodiff import rules
from mlxidx._base.axes import Shape
from mlxidx._base.device import check_size
from mlxidx._indexing.primitives import gather, scatter_set
from mlxidx._indexing.spec import IndexSpec
from mlxidx._kernels import float64, gather_scatter, launch
from mlxidx._mlx import buffers
from mlxidx._mlx.streams import backend


def length(rows: int, columns: int, offset: int) -> int:
    """The number of entries on a diagonal."""
    return max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)


def _indices(count: int, offset: int) -> list[mx.array]:
    return [mx.arange(start, start + count) for start in (max(-offset, 0), max(offset, 0))]


def diagonal(x: mx.array, offset: int, axis1: int, axis2: int) -> mx.array:
    """The diagonal of two different axes, counted from the front, as the last axis."""
    count = length(x.shape[axis1], x.shape[axis2], offset)
    others = [axis for axis in range(x.ndim) if axis not in (axis1, axis2)]
    if count == 0 or x.size == 0:
        return mx.zeros([*(x.shape[axis] for axis in others), count], x.dtype)
    x = mx.transpose(x, [*others, axis1, axis2])
    return gather(x, _indices(count, offset), IndexSpec(len(others), "trusted", distinct=True))


def _embed_by_index(shape: Shape, offset: int, x: mx.array) -> mx.array:
    is_large = backend() == "cpu" and shape[0] * shape[1] * x.itemsize > buffers.COPY_BYTES
    zeros = buffers.zeros(shape, x.dtype) if is_large else mx.zeros(shape, x.dtype)
    return scatter_set(zeros, _indices(x.size, offset), x, IndexSpec(0, "trusted", distinct=True))


@lru_cache(maxsize=256)
def _embed_function(shape: Shape, offset: int) -> rules.Function:
    start = offset if offset >= 0 else -offset * shape[1]
    return rules.with_rules_of(
        partial(_embed_by_index, shape, offset), lambda x: gather_scatter.write_diagonal(x, shape, start, shape[1] + 1)
    )


def embed(x: mx.array, shape: Shape, offset: int) -> mx.array:
    """A matrix of zeros with the vector `x`, which has just the diagonal's length, on that diagonal."""
    check_size(shape, x.dtype)
    if x.size == 0:
        return mx.zeros(shape, x.dtype)
    if float64.can_move(shape[0] * shape[1], x):
        return float64.moved(embed, x, shape, offset)
    return _embed_function(shape, offset)(x) if launch.enabled() else _embed_by_index(shape, offset, x)
