"""`linalg.lstsq`."""

import sys

import mlx.core as mx
import numpy as np
from numpy.linalg import LinAlgError

from mlxidx._base import promotion
from mlxidx._base.convert import cast, common, scalar
from mlxidx._base.dtypes import DType
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._mlx.streams import on_cpu
from mlxidx._mlx.tracing import can_read
from mlxidx._ops.linalg import eigen
from mlxidx._ops.linalg.batch import leave_complex_to_numpy
from mlxidx._ops.reductions.summation import total


def _solve(a: mx.array, b: mx.array, rcond: float, dtype: DType) -> tuple[mx.array, ...]:
    matrix, columns = common(a, b if b.ndim == 2 else b[:, None], dtype=mx.float64)
    u, values, vh = eigen.svd(matrix, full=False)
    counts = values > values[:1] * scalar(rcond, mx.float64)
    x = vh.T @ ((u.T @ columns) * (counts / mx.where(counts, values, 1))[:, None])
    rank = total(counts, (0,), False, mx.int32)
    residuals = total(mx.square(matrix @ x - columns), (0,), False, mx.float64)
    if a.shape[0] <= a.shape[1] or (can_read(rank) and rank.item() != a.shape[1]):  # Waits.
        residuals = residuals[:0]
    return cast(x if b.ndim == 2 else x[:, 0], dtype), cast(residuals, dtype), rank, cast(values, dtype)


@public
@complex128_by(np.linalg.lstsq)
def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[mx.array, ...]:
    """The least `x` that minimises `norm(a @ x - b)`, the squared residuals, and the rank and singular values of `a`.

    The residuals are empty unless `a` is tall and of full rank. Under `compile` and `vmap` it need only be tall.
    """
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(
            f"lstsq needs a matrix, and a vector or matrix with as many rows, not {a.shape} and {b.shape}"
        )
    for x in a, b:
        leave_complex_to_numpy(x, "lstsq")
    # As in NumPy, the tolerance is that of the float64 in which the work is done.
    epsilon = sys.float_info.epsilon
    tolerance = epsilon * max(a.shape) if rcond is None else epsilon / 2 if rcond < 0 else float(rcond)
    return on_cpu(_solve, a, b, tolerance, promotion.floating(promotion.result_dtype(0.0, a, b)))
