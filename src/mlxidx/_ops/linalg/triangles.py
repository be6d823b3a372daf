"""The lower and upper triangles of matrices."""

import mlx.core as mx


def triangle(x: mx.array, k: int, *, upper: bool) -> mx.array:
    """`x` with zeros beyond diagonal `k`. A vector stands for the square matrix with it in each row."""
    if x.ndim == 0:
        raise ValueError("a triangle needs an array of at least 1 axis, not 0")
    rows, columns = x.shape[-2:] if x.ndim > 1 else x.shape * 2
    # MLX 0.32.5 adds `k` to the extents in int32, which overflows.
    edge = mx.arange(rows, dtype=mx.int64)[:, None] + min(max(k, -rows), columns)
    column = mx.arange(columns, dtype=mx.int64)
    return mx.where(column >= edge if upper else column <= edge, x, mx.zeros((), x.dtype))
