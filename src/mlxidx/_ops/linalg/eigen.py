"""Eigenvalues and singular values, for float64 and complex64 stacks with the CPU stream current."""

from collections.abc import Callable
from typing import Final

import mlx.core as mx

from mlxidx._autodiff.matrices import differentiable_on_cpu, factorization
from mlxidx._autodiff.rules import Arrays
from mlxidx._base.device import check_size
from mlxidx._mlx.tracing import is_traced
from mlxidx._ops.linalg import decompose
from mlxidx._ops.linalg import tangents as factor_tangents
from mlxidx._ops.linalg.batch import (
    adjoint,
    anywhere,
    identity,
    leave_complex_to_numpy,
    nan_where,
    refuse,
    same_rank,
    transposed,
)
from mlxidx._ops.linalg.triangles import triangle


def _not_finite(x: mx.array) -> mx.array:
    return ~mx.isfinite(mx.stop_gradient(x))


def _guarded(decompose: Callable[[mx.array], Arrays], x: mx.array) -> list[mx.array]:
    """Keep NaN and infinity from LAPACK, which may abort or never return. Such a matrix has NaN results."""
    failed = anywhere(_not_finite(x))
    return [nan_where(failed, result) for result in decompose(mx.where(failed, 0, x))]


def _no_values(x: mx.array) -> mx.array:
    return mx.zeros((*x.shape[:-2], min(x.shape[-2:])), mx.real(x).dtype)


def _values_tangent(left: mx.array, change: mx.array, right: mx.array) -> mx.array:
    """The first-order change of the values that belong to these left and right vectors."""
    return mx.real(mx.sum(mx.conj(left) * (change @ right), -2))


def _hermitian(x: mx.array) -> mx.array:
    """The matrix that the lower triangle of `x` stands for."""
    return triangle(x, 0, upper=False) + adjoint(triangle(x, -1, upper=False))


_eigh: Final = factorization(lambda x: _guarded(mx.linalg.eigh, x), factor_tangents.eigh)


def eigh(x: mx.array) -> Arrays:
    """Ascending eigenvalues and their vectors, from the lower triangle."""
    return _eigh(_hermitian(x)) if x.size else (_no_values(x), x)


def _eigenvalues_tangent(tangents: Arrays, x: mx.array) -> mx.array:
    vectors = eigh(x)[1]
    return _values_tangent(vectors, tangents[0], vectors)


_eigvalsh: Final = differentiable_on_cpu(
    lambda x: _guarded(lambda a: [mx.linalg.eigvalsh(a)], x)[0], _eigenvalues_tangent
)


def eigvalsh(x: mx.array) -> mx.array:
    """Ascending eigenvalues, from the lower triangle."""
    return _eigvalsh(_hermitian(x)) if x.size else _no_values(x)


def eig(x: mx.array, with_vectors: bool) -> Arrays:
    """complex64 eigenvalues, then their vectors if asked for. Raises for input that is not finite."""
    if x.size == 0:
        return [mx.zeros(x.shape[:-1], mx.complex64), mx.zeros(x.shape, mx.complex64)][: 1 + with_vectors]
    if with_vectors:
        # The eigenvectors that MLX 0.32.5 gives for a complex matrix are not those of that matrix.
        leave_complex_to_numpy(x, "eig")
    refuse(anywhere(_not_finite(x)), "holds NaN or infinity")  # Waits.
    return _guarded(mx.linalg.eig if with_vectors else lambda a: [mx.linalg.eigvals(a)], x)


def _refuse_nan(x: mx.array) -> None:
    refuse(anywhere(mx.isnan(mx.stop_gradient(x))), "holds NaN, so it has no singular values")  # Waits.


def _reduced_svd(x: mx.array) -> Arrays:
    """MLX has only the full form, whose size is quadratic in the long side, so QR removes that side first."""
    rows, columns = x.shape[-2:]
    if rows == columns:
        return _guarded(mx.linalg.svd, x)
    leave_complex_to_numpy(x, "a reduced SVD")
    if rows < columns:
        u, values, vh = _reduced_svd(transposed(x))
        return transposed(vh), values, transposed(u)
    # R may overflow even where the smaller singular values do not.
    scale = mx.max(decompose.column_scales(x), -1, keepdims=True)
    q, r = decompose.qr(x / scale, complete=False)
    u, values, vh = _reduced_svd(r)
    return q @ u, values * scale[..., 0], vh


_full_svd: Final = factorization(lambda x: _guarded(mx.linalg.svd, x), factor_tangents.svd)
_thin_svd: Final = factorization(_reduced_svd, factor_tangents.svd)


def _factors_for_rules(x: mx.array) -> Arrays:
    """A reduced SVD that stays in MLX. Complex vectors may have other phases than those of `svd`."""
    if x.dtype != mx.complex64:
        return _thin_svd(x)
    u, values, vh = _full_svd(x)
    return u[..., : values.shape[-1]], values, vh[..., : values.shape[-1], :]


def svd(x: mx.array, full: bool) -> Arrays:
    """U, the descending singular values and Vh. Raises for NaN."""
    *stack, rows, columns = x.shape
    if full:
        check_size((*stack, max(rows, columns), max(rows, columns)), x.dtype)
    if x.size:
        _refuse_nan(x)  # Waits.
        return (_full_svd if full else _thin_svd)(x)
    if full:
        u, vh = (mx.broadcast_to(identity(order, x.dtype), (*stack, order, order)) for order in (rows, columns))
    else:
        inner = min(rows, columns)
        u, vh = mx.zeros((*stack, rows, inner), x.dtype), mx.zeros((*stack, inner, columns), x.dtype)
    return u, _no_values(x), vh


def _singular_values_tangent(tangents: Arrays, x: mx.array) -> mx.array:
    u, _, vh = _factors_for_rules(x)
    return _values_tangent(u, tangents[0], adjoint(vh))


_svdvals: Final = differentiable_on_cpu(
    lambda x: _guarded(lambda a: [mx.linalg.svd(a, compute_uv=False)], x)[0],  # type: ignore[list-item]
    _singular_values_tangent,
)


def svdvals(x: mx.array) -> mx.array:
    """The descending singular values. Raises for NaN."""
    if x.size == 0:
        return _no_values(x)
    _refuse_nan(x)  # Waits.
    return _svdvals(x)


def _significant(values: mx.array, rtol: mx.array) -> mx.array:
    return values > values[..., :1] * rtol[..., None]


def rank(x: mx.array, rtol: mx.array) -> mx.array:
    """The number of singular values above `rtol` times the largest."""
    return mx.astype(mx.sum(_significant(svdvals(mx.stop_gradient(x)), rtol), -1), mx.int64)


def _inverted(factors: Arrays, rtol: mx.array) -> mx.array:
    u, values, vh = factors
    reciprocals = mx.where(_significant(values, rtol), 1 / values, 0)
    return (adjoint(vh) * mx.astype(reciprocals, u.dtype)[..., None, :]) @ adjoint(u)


def _pseudo_inverse_tangent(tangents: Arrays, x: mx.array, rtol: mx.array) -> mx.array:
    factors = _factors_for_rules(x)
    return factor_tangents.pseudo_inverse(tangents[0], factors, _significant(factors[1], rtol[..., 0, 0]))


_pseudo_inverse: Final = differentiable_on_cpu(
    lambda x, rtol: _inverted(_factors_for_rules(x), rtol[..., 0, 0]), _pseudo_inverse_tangent
)


def pseudo_inverse(x: mx.array, rtol: mx.array) -> mx.array:
    """The inverse of the part of `x` that `rank` counts."""
    if x.size == 0 or not (is_traced(x) or is_traced(rtol)):
        return _inverted(svd(x, full=False), rtol)
    _refuse_nan(x)  # Waits.
    return _pseudo_inverse(*same_rank(x, rtol[..., None, None]))
