"""How the factors of a matrix change with it, to first order.

A vector has no derivative where its value is repeated: the formulas divide by zero, and give infinity or NaN. That
must not spoil the gradient of a loss that does not use this vector, so they take the `cotangents` that they are
transposed for, or None in forward mode. The phases of complex vectors are arbitrary, and are held still.
"""

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays
from mlxidx._ops.linalg.batch import adjoint, identity, main_diagonal, transposed


def _used(cotangent: mx.array) -> mx.array:
    """A row that tells which columns have a cotangent."""
    return mx.any(cotangent != 0, -2, keepdims=True)


def _reciprocal(x: mx.array, wanted: mx.array) -> mx.array:
    return mx.where(wanted, 1 / mx.where(wanted, x, 1), 0)


def _over(x: mx.array, used: mx.array) -> mx.array:
    """The reciprocals, without the infinities that are not `used`."""
    return _reciprocal(x, mx.logical_or(used, x != 0))


def _over_gaps(gaps: mx.array, used: mx.array) -> mx.array:
    """`_over` for each pair of columns, and 0 for a column with itself."""
    diagonal = identity(gaps.shape[-1], mx.bool_)
    return mx.where(diagonal, 0, _over(mx.where(diagonal, 1, gaps), mx.logical_or(used, transposed(used))))


def _all_columns(row: mx.array) -> mx.array:
    return mx.ones(row.shape, mx.bool_)


def eigh(change: mx.array, factors: Arrays, cotangents: Arrays | None) -> Arrays:
    """The tangents of the eigenvalues and eigenvectors."""
    values, vectors = factors[0][..., None, :], factors[1]
    inner = adjoint(vectors) @ ((change + adjoint(change)) / 2) @ vectors
    used = _all_columns(values) if cotangents is None else _used(cotangents[1])
    turn = inner * _over_gaps(values - transposed(values), used)
    return mx.real(main_diagonal(inner)), vectors @ turn


def _completed(tangent: mx.array, outward: mx.array, basis: mx.array) -> mx.array:
    """The tangent of `basis`, from that of its first columns, whose part outside their span is `outward`.

    The other columns are any basis of what is left. They turn no more than they must.
    """
    count = tangent.shape[-1]
    if basis.shape[-1] == count:
        return tangent
    return mx.concatenate([tangent, -basis[..., :count] @ (adjoint(outward) @ basis[..., count:])], -1)


def svd(change: mx.array, factors: Arrays, cotangents: Arrays | None) -> Arrays:
    """The tangents of U, S and Vh, reduced or full."""
    count = factors[1].shape[-1]
    bases, values = (factors[0], adjoint(factors[2])), factors[1][..., None, :]
    u, v = (basis[..., :count] for basis in bases)
    if cotangents is None:
        used = divided = _all_columns(values)
    else:
        left, right = _used(cotangents[0]), _used(transposed(cotangents[2]))
        used = mx.logical_or(left[..., :count], right[..., :count])
        # The columns that complete a basis depend on all the values.
        rest = max(left, right, key=lambda row: row.shape[-1])[..., count:]
        divided = mx.logical_or(used, mx.any(rest, -1, keepdims=True)) if rest.size else used
    inner = adjoint(u) @ change @ v
    over_values = _over(values, divided)
    stretch = (inner + adjoint(inner)) / 2 * _over_gaps(values - transposed(values), used)
    twist = (inner - adjoint(inner)) / 2 * _over_gaps(values + transposed(values), used)
    if u.dtype == mx.complex64:  # The two vectors of a value also change their relative phase.
        twist = twist + identity(count, mx.bool_) * (0.5j * mx.imag(inner)) * _over(values, used)

    def tangent(basis: mx.array, turn: mx.array, moved: mx.array) -> mx.array:
        first = basis[..., :count]
        if basis.shape[-2] == count:
            return first @ turn
        outward = (moved - first @ (adjoint(first) @ moved)) * over_values
        return _completed(first @ turn + outward, outward, basis)

    return (
        tangent(bases[0], stretch + twist, change @ v),
        mx.real(main_diagonal(inner)),
        adjoint(tangent(bases[1], stretch - twist, adjoint(change) @ u)),
    )


def qr(change: mx.array, factors: Arrays, r_inverse: mx.array) -> Arrays:
    """The tangents of a real Q and R. `r_inverse` is that of the leading square of R."""
    count = r_inverse.shape[-1]
    q, r = factors[0][..., :count], factors[1][..., :count, :]
    moved = change[..., :count] @ r_inverse
    inner = transposed(q) @ moved
    turn = mx.tril(inner, -1) - transposed(mx.tril(inner, -1))
    outward = moved - q @ inner
    of_r = mx.triu(transposed(q) @ change - turn @ r)
    zeros = mx.zeros_like(factors[1][..., count:, :])
    return _completed(q @ turn + outward, outward, factors[0]), mx.concatenate([of_r, zeros], -2)


def pseudo_inverse(change: mx.array, factors: Arrays, kept: mx.array) -> mx.array:
    """The tangent of the inverse of the `kept` part of a reduced SVD. Repeated values do it no harm."""
    u, values, v, kept = factors[0], factors[1][..., None, :], adjoint(factors[2]), kept[..., None, :]
    inverted = _reciprocal(values, kept)
    products, mixed = inverted * transposed(inverted), ~(kept == transposed(kept))
    # The divided differences of the reciprocal, which counts as 0 for the values that are dropped.
    stretch = (inverted - transposed(inverted)) * _reciprocal(values - transposed(values), mixed) - products
    twist = (inverted + transposed(inverted)) * _reciprocal(values + transposed(values), mixed) + products
    inner = adjoint(u) @ change @ v
    within = (stretch * (inner + adjoint(inner)) - twist * (inner - adjoint(inner))) / 2
    result = v @ within @ adjoint(u)
    if u.shape[-2] > u.shape[-1]:
        return result + (v * inverted) @ adjoint((change @ v - u @ inner) * inverted)
    if v.shape[-2] > v.shape[-1]:
        return result + ((adjoint(change) @ u - v @ adjoint(inner)) * inverted) @ adjoint(u * inverted)
    return result
