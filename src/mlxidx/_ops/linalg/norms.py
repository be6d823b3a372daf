"""Norms of vectors and matrices."""

import math

import mlx.core as mx

from mlxidx._autodiff.elementwise import flat_at_zero
from mlxidx._base.convert import cast, scalar, widened
from mlxidx._mlx.streams import on_cpu
from mlxidx._ops.linalg import eigen
from mlxidx._ops.linalg.batch import for_lapack
from mlxidx._ops.ordering import sorting
from mlxidx._ops.reductions.moments import real_dtype, squared_magnitude
from mlxidx._ops.reductions.summation import Axes, constant, count, total


def _sum(x: mx.array, axes: Axes, keepdims: bool) -> mx.array:
    return total(x, axes, keepdims, x.dtype)


def _min_max(magnitudes: mx.array, axes: Axes, keepdims: bool, largest: bool) -> mx.array:
    """The greatest of no magnitudes is 0, as in NumPy; there is no least."""
    if largest and count(magnitudes, axes) == 0:
        return constant(magnitudes, axes, keepdims, 0, magnitudes.dtype)
    return sorting.reduce_min_max(magnitudes, axes, keepdims, largest)


def _raised(x: mx.array, power: float) -> mx.array:
    return flat_at_zero(lambda base: mx.power(base, scalar(power, x.dtype)), x)


def _vector_norm(x: mx.array, axes: Axes, keepdims: bool, power: float) -> mx.array:
    if power == 2:
        return flat_at_zero(mx.sqrt, _sum(squared_magnitude(x), axes, keepdims))
    if power == 0:
        return total(cast(mx.stop_gradient(x), mx.bool_), axes, keepdims, mx.int64)
    magnitudes = mx.abs(x)
    if power == 1:
        return _sum(magnitudes, axes, keepdims)
    if math.isinf(power):
        return _min_max(magnitudes, axes, keepdims, power > 0)
    return _raised(_sum(_raised(magnitudes, power), axes, keepdims), 1 / power)


def vector_norm(x: mx.array, axes: Axes, keepdims: bool, power: float) -> mx.array:
    """The `power`-norm of floating `x` over `axes`."""
    return cast(_vector_norm(widened(x), axes, keepdims, power), real_dtype(x.dtype))


def _spectral_norm(x: mx.array, kind: float | str) -> mx.array:
    values = eigen.svdvals(for_lapack(x))
    last = (values.ndim - 1,)
    norm = _sum(values, last, False) if kind == "nuc" else _min_max(values, last, False, kind == 2)
    return cast(norm, real_dtype(x.dtype))


def matrix_norm(x: mx.array, kind: float | str) -> mx.array:
    """A norm of each matrix of floating `x`."""
    rows, columns = x.ndim - 2, x.ndim - 1
    if kind == "fro":
        return vector_norm(x, (rows, columns), False, 2)
    if kind in (2, -2, "nuc"):
        return on_cpu(_spectral_norm, x, kind)
    if kind in (1, -1, math.inf, -math.inf):
        sums = _vector_norm(widened(x), (rows if kind in (1, -1) else columns,), False, 1)
        return cast(_min_max(sums, (rows,), False, kind in (1, math.inf)), real_dtype(x.dtype))
    raise ValueError(f"{kind!r} is no matrix norm; they are 'fro', 'nuc', 1, -1, 2, -2, inf and -inf")
