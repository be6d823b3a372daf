"""The lower and upper triangles of matrices."""

import mlx.core as mx

from mlxidx._autodiff import selection
from mlxidx._base.axes import MAX_EXTENT
from mlxidx._base.convert import scalar
from mlxidx._mlx.shapeless import is_shapeless, places, spread


def triangle(x: mx.array, k: int, *, upper: bool) -> mx.array:
    """`x` with zeros beyond diagonal `k`. A vector stands for the square matrix with it in each row."""
    if x.ndim == 0:
        raise ValueError("a triangle needs an array of at least 1 axis, not 0")
    if is_shapeless():
        square = x if x.ndim > 1 else spread(x, mx.expand_dims(x, 1))
        beyond = places(square, square.ndim - 1) - places(square, square.ndim - 2)
        last = scalar(min(max(k, -MAX_EXTENT), MAX_EXTENT), beyond.dtype)
        return selection.where(beyond >= last if upper else beyond <= last, x, mx.zeros((), x.dtype))
    rows, columns = x.shape[-2:] if x.ndim > 1 else x.shape * 2
    # MLX 0.32.5 adds `k` to the extents in int32, which overflows.
    edge = mx.arange(rows, dtype=mx.int64)[:, None] + scalar(min(max(k, -rows), columns), mx.int64)
    column = mx.arange(columns, dtype=mx.int64)
    return selection.where(column >= edge if upper else column <= edge, x, mx.zeros((), x.dtype))
