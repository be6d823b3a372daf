"""What functions of stacks of matrices share: checks, precision, and rules for MLX's transforms."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import mlx.core as mx
from numpy.linalg import LinAlgError

from mlxidx._base.convert import cast
from mlxidx._base.device import on_cpu
from mlxidx._base.dtypes import NeedsComplex128
from mlxidx._base.tracing import can_read, is_traced
from mlxidx._indexing import rules
from mlxidx._indexing.diagonal import diagonal
from mlxidx._indexing.rules import Arrays
from mlxidx._ops.summation import truth


def require_matrices(x: mx.array, *, square: bool = False) -> None:
    """Refuse an array that is no stack of matrices."""
    if x.ndim < 2:
        raise LinAlgError(f"a matrix needs at least two axes, but the shape is {x.shape}")
    if square and x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"the last two axes must have the same length, but the shape is {x.shape}")


def transposed(x: mx.array) -> mx.array:
    """Each matrix transposed."""
    return mx.swapaxes(x, -1, -2)


def conjugate(x: mx.array) -> mx.array:
    """The complex conjugate; real arrays are returned as they are."""
    return mx.conjugate(x) if x.dtype == mx.complex64 else x


def adjoint(x: mx.array) -> mx.array:
    """Each matrix transposed and conjugated."""
    return conjugate(transposed(x))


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
    raise NeedsComplex128


def anywhere(flags: mx.array) -> mx.array:
    """Whether each matrix holds a true flag, with both its axes kept."""
    return truth(flags, (flags.ndim - 2, flags.ndim - 1), True, every=False)


def refuse(failed: mx.array, reason: str) -> None:
    """Raise LinAlgError if a matrix has `failed`, which has the shape of `anywhere`, unless that is traced."""
    some = truth(failed, tuple(range(failed.ndim)), False, every=False)
    if can_read(some) and some.item():  # Waits.
        first = mx.argmax(cast(failed, mx.uint8)).item()  # Waits.
        raise LinAlgError(f"matrix {first} of the stack {reason}" if failed.size > 1 else f"the matrix {reason}")


def nan_where(failed: mx.array, result: mx.array) -> mx.array:
    """`result`, a matrix or a vector for each flag of `failed`, with NaN in place of the failures."""
    return mx.where(failed if result.ndim == failed.ndim else failed[..., 0], math.nan, result)


def _batch_in_front(axes: Sequence[int | None], stacks: Arrays) -> list[mx.array]:
    return [x[None] if axis is None else mx.moveaxis(x, axis, 0) for x, axis in zip(stacks, axes, strict=True)]


def vmappable(factor: Callable[[mx.array], Arrays]) -> Callable[[mx.array], Arrays]:
    """Give `factor`, a function of one stack with several results, the vmap rule that MLX 0.32.5 lacks."""
    function: Any = mx.custom_function(lambda x: list(factor(x)))

    def batch(x: mx.array, axis: int) -> tuple[list[mx.array], list[int]]:
        results = on_cpu(lambda: function(*_batch_in_front([axis], [x])))
        return results, [0] * len(results)

    function.vmap(batch)
    return function


def differentiable(forward: rules.Function, jvp: rules.Jvp, vjp: rules.Vjp | None = None) -> rules.Function:
    """`forward`, a function of stacks of one rank, with this derivative and a vmap rule.

    Without a `vjp`, MLX transposes `jvp`, which is linear in the tangents.
    """

    def transpose(cotangent: mx.array, *primals: mx.array) -> Arrays:
        return mx.vjp(lambda *tangents: jvp(tangents, *primals), list(map(mx.zeros_like, primals)), [cotangent])[1]

    def call(*stacks: mx.array) -> mx.array:
        return ruled(*stacks)[0]

    ruled: Callable[..., Arrays] = rules.with_rules(
        lambda *stacks: [forward(*stacks)],
        vjp or transpose,
        jvp,
        lambda axes, *stacks: (call(*_batch_in_front(axes, stacks)), 0),
    )
    return call


def differentiable_on_cpu(forward: rules.Function, jvp: rules.Jvp) -> rules.Function:
    """`differentiable` for a function built on LAPACK. MLX calls the rules later, with any stream current."""
    return differentiable(partial(on_cpu, forward), partial(on_cpu, jvp))
