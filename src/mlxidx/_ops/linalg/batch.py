"""What functions of stacks of matrices share: checks, precision and small building blocks."""

import math

import mlx.core as mx
import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from mlxidx._base.checks import verify
from mlxidx._base.convert import cast
from mlxidx._base.dtypes import FallBackToNumPy
from mlxidx._indexing.diagonal import diagonal
from mlxidx._mlx.tracing import is_traced
from mlxidx._ops.reductions.summation import truth


def require_matrices(x: mx.array, *, square: bool = False) -> None:
    """Refuse an array that is no stack of matrices."""
    if x.ndim < 2:
        raise LinAlgError(f"a matrix needs at least two axes, but the shape is {x.shape}")
    if square and x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"the last two axes must have the same length, but the shape is {x.shape}")


def transposed(x: mx.array) -> mx.array:
    """Each matrix transposed."""
    return mx.swapaxes(x, -1, -2)


def adjoint(x: mx.array) -> mx.array:
    """Each matrix transposed and conjugated."""
    return mx.conj(transposed(x))


def main_diagonal(x: mx.array) -> mx.array:
    """The diagonal of each matrix."""
    return diagonal(x, 0, x.ndim - 2, x.ndim - 1)


def identity(order: int, dtype: mx.Dtype) -> mx.array:
    """The identity matrix. `mx.eye` is a scatter, which GPUs refuse for 8-byte dtypes."""
    places = mx.arange(order)
    return cast(places[:, None] == places, dtype)


def same_rank(*stacks: mx.array) -> list[mx.array]:
    """The stacks, with leading axes of length 1 added to those that have fewer."""
    ndim = max(x.ndim for x in stacks)
    return [mx.reshape(x, (1,) * (ndim - x.ndim) + x.shape) for x in stacks]


def for_lapack(x: mx.array) -> mx.array:
    """Real matrices as float64, in which NumPy factors them too. Call this with the CPU stream current."""
    return x if x.dtype == mx.complex64 else cast(x, mx.float64)


def leave_complex_to_numpy(x: mx.array, purpose: str) -> None:
    """Hand the public call to NumPy if `x` is complex. MLX 0.32.5 has only real LU, QR and Cholesky."""
    if x.dtype != mx.complex64:
        return
    if is_traced(x):
        raise TypeError(f"{purpose} of complex input is computed by NumPy, which MLX's transforms cannot trace")
    raise FallBackToNumPy


def anywhere(flags: mx.array) -> mx.array:
    """Whether each matrix holds a true flag, with both its axes kept."""
    return truth(flags, (flags.ndim - 2, flags.ndim - 1), True, every=False)


def refuse(failed: mx.array, reason: str) -> None:
    """Raise LinAlgError if a matrix has `failed`, which has the shape of `anywhere`."""
    ndim = failed.ndim

    def judge(flags: NDArray[np.bool_]) -> None:
        if flags.any():
            count = math.prod(flags.shape[-ndim:])
            which = f"matrix {flags.argmax() % count} of the stack" if count > 1 else "the matrix"
            raise LinAlgError(f"{which} {reason}")

    verify(judge, failed)  # Waits.


def nan_where(failed: mx.array, result: mx.array) -> mx.array:
    """`result`, a matrix or a vector for each flag of `failed`, with NaN in place of the failures."""
    return mx.where(failed if result.ndim == failed.ndim else failed[..., 0], math.nan, result)
