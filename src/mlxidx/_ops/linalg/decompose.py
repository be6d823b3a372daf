"""LU, Cholesky and QR, and what follows from them, for float64 stacks with the CPU stream current.

MLX 0.32.5 differentiates none of them, so the derivatives are given here.
"""

from functools import partial
from typing import Final

import mlx.core as mx

from mlxidx._autodiff.matrices import differentiable_on_cpu, factorization, vmappable
from mlxidx._autodiff.rules import Arrays
from mlxidx._base.convert import scalar
from mlxidx._base.device import check_size
from mlxidx._mlx.tracing import can_read
from mlxidx._ops.linalg import tangents as factor_tangents
from mlxidx._ops.linalg.batch import anywhere, identity, main_diagonal, nan_where, refuse, same_rank, transposed

# A product stays among the normal float64 numbers while its factors' binary exponents sum to less.
_SAFE_EXPONENT: Final = 1000

_packed_lu: Final = vmappable(mx.linalg.lu_factor)
_lu: Final = vmappable(mx.linalg.lu)


def _has_zero_pivot(upper: mx.array) -> mx.array:
    return anywhere(main_diagonal(upper)[..., None] == 0)


def _made_regular(singular: mx.array, x: mx.array) -> mx.array:
    """`x` with the identity for each singular matrix, on which MLX's evaluation would fail."""
    return mx.where(singular, identity(x.shape[-1], x.dtype), x)


def _inverse_tangent(tangents: Arrays, x: mx.array) -> mx.array:
    inverted = _invert(x)
    return -(inverted @ tangents[0] @ inverted)


# MLX factors the transpose of what it inverts. Undoing that gives the pivots that `_packed_lu` has seen.
_invert: Final = differentiable_on_cpu(lambda x: transposed(mx.linalg.inv(transposed(x))), _inverse_tangent)


def inverse(x: mx.array, *, check: bool = True) -> mx.array:
    """The inverse. A singular matrix raises, or gives NaN if it is traced or not checked."""
    if x.size == 0:
        return x
    singular = _has_zero_pivot(_packed_lu(mx.stop_gradient(x))[0])
    if check:
        refuse(singular, "is singular")  # Waits.
    return nan_where(singular, _invert(_made_regular(singular, x)))


def _substitute(a: mx.array, b: mx.array, rows: mx.array, lower: mx.array, upper: mx.array) -> mx.array:
    lower_inverse, upper_inverse = mx.linalg.tri_inv(lower, upper=False), mx.linalg.tri_inv(upper, upper=True)
    order = mx.argsort(rows, -1)[..., None]

    def apply(right: mx.array) -> mx.array:
        return upper_inverse @ (lower_inverse @ mx.take_along_axis(right, order, -2))

    # MLX 0.32.5 has no triangular substitution. One refinement wins back the residual that inverses lose.
    first = apply(b)
    correction = apply(b - a @ first)
    return mx.where(mx.isfinite(correction), first + correction, first)


def _solution_tangent(tangents: Arrays, a: mx.array, *others: mx.array) -> mx.array:
    return inverse(a, check=False) @ (tangents[1] - tangents[0] @ _solution(a, *others))


_solution: Final = differentiable_on_cpu(_substitute, _solution_tangent)


def solve(a: mx.array, b: mx.array) -> mx.array:
    """The matrices `x` with `a @ x == b`. A singular `a` raises, or gives NaN if it is traced."""
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"a system of {a.shape[-1]} equations cannot have a right side of {b.shape[-2]} rows")
    shape = (*mx.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:])
    if 0 in shape:
        return mx.zeros(shape, a.dtype)
    a, b = same_rank(a, b)
    rows, lower, upper = _lu(mx.stop_gradient(a))
    singular = _has_zero_pivot(upper)
    refuse(singular, "is singular")  # Waits.
    return nan_where(singular, _solution(a, b, rows, lower, _made_regular(singular, upper)))


def _pivots(x: mx.array) -> tuple[mx.array, mx.array]:
    """The sign of the determinant, and the magnitudes whose product is its magnitude."""
    packed, swaps = _packed_lu(x)
    pivots = main_diagonal(packed)
    signs = mx.where(swaps == mx.arange(x.shape[-1], dtype=swaps.dtype), 1, -1) * mx.sign(pivots)
    return mx.where(mx.any(pivots == 0, -1), 0, mx.prod(signs, -1)), mx.abs(pivots)


def _determinant(x: mx.array) -> mx.array:
    sign, magnitudes = _pivots(x)
    exponents = mx.log2(magnitudes)
    in_range = mx.sum(mx.abs(exponents), -1) < _SAFE_EXPONENT
    return sign * mx.where(in_range, mx.prod(magnitudes, -1), mx.power(2, mx.sum(exponents, -1)))


def _sign_and_logarithm(x: mx.array) -> mx.array:
    sign, magnitudes = _pivots(x)
    return mx.stack([sign, mx.sum(mx.log(magnitudes), -1)], axis=-1)


def _logarithm_tangent(tangents: Arrays, x: mx.array) -> mx.array:
    return mx.sum(transposed(inverse(x, check=False)) * tangents[0], (-2, -1))


def _pair_tangent(tangents: Arrays, x: mx.array) -> mx.array:
    change = _logarithm_tangent(tangents, x)
    return mx.stack([mx.zeros(change.shape, change.dtype), change], axis=-1)


def _cofactor_values(x: mx.array) -> mx.array:
    """The gradient of the determinant. That of a singular matrix, which has no inverse, comes from its SVD."""
    regular = det(x)[..., None, None] * transposed(inverse(x, check=False))
    singular = anywhere(mx.isnan(regular)) & ~anywhere(~mx.isfinite(x))
    if can_read(singular) and not mx.any(singular):  # Waits.
        return regular
    u, values, vh = mx.linalg.svd(mx.where(singular, x, 0))
    others = mx.cumprod(values, -1, inclusive=False) * mx.cumprod(values, -1, reverse=True, inclusive=False)
    sign = _pivots(u @ vh)[0]
    return mx.where(singular, (u * (sign[..., None] * others)[..., None, :]) @ vh, regular)


def _cofactors_tangent(tangents: Arrays, x: mx.array) -> mx.array:
    inverted = inverse(x, check=False)
    change = _logarithm_tangent(tangents, x)[..., None, None] * inverted - inverted @ tangents[0] @ inverted
    return det(x)[..., None, None] * transposed(change)


_cofactors: Final = differentiable_on_cpu(_cofactor_values, _cofactors_tangent)
_det: Final = differentiable_on_cpu(_determinant, lambda tangents, x: mx.sum(_cofactors(x) * tangents[0], (-2, -1)))
_slogdet: Final = differentiable_on_cpu(_sign_and_logarithm, _pair_tangent)


def det(x: mx.array) -> mx.array:
    """The determinant."""
    return _det(x) if x.size else mx.ones(x.shape[:-2], x.dtype)


def slogdet(x: mx.array) -> tuple[mx.array, mx.array]:
    """The determinant's sign and the logarithm of its magnitude."""
    if x.size == 0:
        return mx.ones(x.shape[:-2], x.dtype), mx.zeros(x.shape[:-2], x.dtype)
    pair = _slogdet(x)
    return pair[..., 0], pair[..., 1]


def _cholesky_tangent(tangents: Arrays, x: mx.array) -> mx.array:
    lower = _cholesky(x)
    inverted = inverse(lower, check=False)
    change = inverted @ (mx.tril(tangents[0]) + transposed(mx.tril(tangents[0], -1))) @ transposed(inverted)
    return lower @ (mx.tril(change) - change * identity(x.shape[-1], x.dtype) / 2)


_cholesky: Final = differentiable_on_cpu(mx.linalg.cholesky, _cholesky_tangent)


def cholesky(x: mx.array) -> mx.array:
    """The lower factor, from the lower triangle. An indefinite matrix raises, or gives NaN if it is traced."""
    if x.size == 0:
        return x
    lower = _cholesky(x)
    # MLX 0.32.5 drops LAPACK's error code, but the pivot at which LAPACK stopped is left on the diagonal.
    indefinite = anywhere(main_diagonal(mx.stop_gradient(lower))[..., None] <= 0)
    refuse(indefinite, "is not positive definite")  # Waits.
    return nan_where(indefinite, lower)


def column_scales(x: mx.array) -> mx.array:
    """A row of powers of two that bring down columns whose squares overflow, and leave the others alone."""
    huge = scalar(2.0**512, x.dtype)
    return mx.where(mx.any(mx.abs(x) > huge, -2, keepdims=True), huge, 1)


def _factor_qr(complete: bool, x: mx.array) -> Arrays:
    *stack, rows, columns = x.shape
    if complete and rows > columns:
        # MLX has only the reduced form. Columns of zeros add no reflection but make Q square.
        check_size((*stack, rows, rows), x.dtype)
        x = mx.concatenate([x, mx.zeros((*stack, rows, rows - columns), x.dtype)], -1)
    # With the BLAS of MLX 0.32.5 on Linux, a column of 1e300 has an infinite length.
    scales = column_scales(x)
    q, r = mx.linalg.qr(x / scales)
    return q, (r * scales)[..., :columns]


def _qr_tangents(change: mx.array, factors: Arrays, cotangents: Arrays | None) -> Arrays:
    count = min(change.shape[-2:])
    return factor_tangents.qr(change, factors, inverse(factors[1][..., :count, :count], check=False))


_QR: Final = {complete: factorization(partial(_factor_qr, complete), _qr_tangents) for complete in (False, True)}


def qr(x: mx.array, complete: bool) -> Arrays:
    """Orthonormal columns and an upper triangle whose product is `x`."""
    if x.size:
        return _QR[complete](x)
    *stack, rows, columns = x.shape
    inner = rows if complete else min(rows, columns)
    basis = identity(rows, x.dtype) if complete else mx.zeros((), x.dtype)
    return mx.broadcast_to(basis, (*stack, rows, inner)), mx.zeros((*stack, inner, columns), x.dtype)
