"""Single-precision matrix products on matrix units, which keep only 11 bits of each factor.

MLX 0.32.5 reads its switch for these units at evaluation, so a product is started at once, with them off.
Under compile and vmap it cannot be, and each factor is split into a head that they hold exactly and a tail.
"""

from typing import Final

import mlx.core as mx

from mlxidx._autodiff.matrices import differentiable
from mlxidx._autodiff.rules import Arrays
from mlxidx._base import dtypes
from mlxidx._base.convert import scalar
from mlxidx._mlx.compiling import fused
from mlxidx._mlx.tracing import can_read, schedule
from mlxidx._ops.elementwise.complex64 import join
from mlxidx._ops.linalg.batch import adjoint, same_rank
from mlxidx._ops.reductions.summation import part, total

_HALF_UNIT: Final = 0x0000_1000
_KEPT_BITS: Final = 0xFFFF_E000
# The units also truncate as they add, so the error of a sum grows in proportion to its length.
_RUN: Final = 128


@fused
def _rounded(words: mx.array, half_unit: mx.array, kept_bits: mx.array) -> mx.array:
    return (words + half_unit) & kept_bits


@fused
def _if_finite(value: mx.array, otherwise: mx.array) -> mx.array:
    return mx.where(mx.isfinite(value), value, otherwise)


@fused
def _corrected(rough: mx.array, first: mx.array, second: mx.array) -> mx.array:
    """An infinite factor makes NaN of the corrections, but the product of the heads is right."""
    return mx.where(mx.isfinite(rough), rough + (first + second), rough)


def _head(x: mx.array) -> mx.array:
    """`x` rounded to 11 bits. A complex number is a word of two floats."""
    word = dtypes.UNSIGNED_OF_SIZE[x.itemsize]
    each_part = 2**32 + 1 if x.dtype == mx.complex64 else 1
    words = _rounded(mx.view(x, word), scalar(_HALF_UNIT * each_part, word), scalar(_KEPT_BITS * each_part, word))
    return _if_finite(mx.view(words, x.dtype), x)


def _in_runs(a: mx.array, b: mx.array) -> mx.array:
    """The product as a sum of products over short runs, which together are no larger than a factor."""
    run = max(_RUN, min(a.shape[-2], b.shape[-1]))
    runs, left_over = divmod(a.shape[-1], run)
    if runs < 2:
        return mx.matmul(a, b)
    rows, columns, end = a.ndim - 2, a.ndim - 1, runs * run
    left = mx.swapaxes(mx.unflatten(part(a, columns, 0, end), columns, (runs, run)), -3, -2)
    right = mx.unflatten(part(b, rows, 0, end), rows, (runs, run))
    result = total(mx.matmul(left, right), (rows,), False, a.dtype)
    return result + mx.matmul(part(a, columns, end, None), part(b, rows, end, None)) if left_over else result


def _split_product(a: mx.array, b: mx.array) -> mx.array:
    a_head, b_head = _head(a), _head(b)
    return _corrected(_in_runs(a_head, b_head), mx.matmul(a_head, b - b_head), mx.matmul(a - a_head, b_head))


def _started_in_full(a: mx.array, b: mx.array) -> mx.array | None:
    product = mx.matmul(a, b)
    with mx.config.scoped_update(MLX_ENABLE_TF32=0):
        return product if schedule(product) or can_read(product) else None  # Waits, under grad.


def _accurate_product(a: mx.array, b: mx.array) -> mx.array:
    product = _started_in_full(a, b)
    return _split_product(a, b) if product is None else product


def _tangent(tangents: Arrays, a: mx.array, b: mx.array) -> mx.array:
    return _product(tangents[0], b) + _product(a, tangents[1])


def _summed_like(gradient: mx.array, x: mx.array) -> mx.array:
    broadcast = tuple(axis for axis in range(x.ndim) if x.shape[axis] != gradient.shape[axis])
    return total(gradient, broadcast, True, x.dtype)


def _gradients(cotangent: mx.array, a: mx.array, b: mx.array) -> Arrays:
    return _summed_like(_product(cotangent, adjoint(b)), a), _summed_like(_product(adjoint(a), cotangent), b)


_product: Final = differentiable(_accurate_product, _tangent, _gradients)


def matrix_product(a: mx.array, b: mx.array) -> mx.array:
    """The product of nonempty stacks of float32 or complex64. It and its derivatives have their accuracy."""
    if b.ndim == 2:
        # As one matrix, so that the gradient of `b` is not formed once for each matrix of `a`.
        return mx.reshape(_product(mx.flatten(a, 0, -2), b), (*a.shape[:-1], b.shape[-1]))
    return _product(*same_rank(a, b))


def _head_any_size(x: mx.array) -> mx.array:
    """A shapeless replay cannot view bits, so this head is rounded to bfloat16."""
    if x.dtype == mx.complex64:
        return join(_head_any_size(x.real), _head_any_size(x.imag))
    return _if_finite(mx.stop_gradient(x).astype(mx.bfloat16).astype(x.dtype), x)


def matmul_any_size(a: mx.array, b: mx.array) -> mx.array:
    """`a @ b` of float32 or complex64, for a shapeless replay."""
    a_head, b_head = _head_any_size(a), _head_any_size(b)
    return _corrected(a_head @ b_head, a_head @ (b - b_head), (a - a_head) @ b)
