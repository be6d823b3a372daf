"""NumPy's weighted averages and measures of spread."""

from collections.abc import Sequence
from typing import Any, Literal, overload

import mlx.core as mx
import numpy as np

from mlxidx._api import statistics
from mlxidx._api.interchange import asarray
from mlxidx._api.options import read_for, stored
from mlxidx._api.value_checks import refuse_any
from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion
from mlxidx._base.axes import Shape, many_axes
from mlxidx._base.convert import cast, scalar, widened
from mlxidx._boundary.markers import ArrayLike, DTypeLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._ops.elementwise.complex64 import join
from mlxidx._ops.elementwise.mixed import at_least_default, difference, whole_or
from mlxidx._ops.linalg import products
from mlxidx._ops.linalg.batch import adjoint, main_diagonal
from mlxidx._ops.reductions import moments
from mlxidx._ops.reductions.summation import Axes, count, total


def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Array:
    """The maximum less the minimum, in the dtype of `a`."""
    x = read_for(a, None, out)
    return stored(
        statistics.max(x, axis=axis, keepdims=keepdims) - statistics.min(x, axis=axis, keepdims=keepdims), out
    )


def spread_weights(weights: mx.array, shape: Shape, axes: Axes | None) -> mx.array:
    """Weights for an array of `shape`, given with that shape or with that of its `axes`, ready to broadcast."""
    if weights.shape == shape:
        return weights
    if axes is None:
        raise TypeError(f"weights of shape {weights.shape} for an array of shape {shape} need an axis")
    if weights.shape != (wanted := tuple(shape[axis] for axis in axes)):
        raise ValueError(f"weights must have shape {shape}, or {wanted} for axis {axes}, not {weights.shape}")
    ordered = weights.transpose([axes.index(axis) for axis in sorted(axes)])
    return ordered.reshape([extent if axis in axes else 1 for axis, extent in enumerate(shape)])


def _refuse_zero(sums: mx.array) -> None:
    refuse_any(asarray(sums == 0), ZeroDivisionError("the weights sum to zero, so they cannot be normalised"))  # Waits.


@public
@complex128_by(lambda a, axis, weights, keepdims: np.average(a, axis, weights, returned=True, keepdims=keepdims))
def _average(
    a: ArrayLike, axis: int | Sequence[int] | None, weights: ArrayLike | None, keepdims: bool
) -> tuple[mx.array, ...]:
    axes = many_axes(axis, a.ndim)
    if weights is None:
        mean = moments.mean(a, axes, keepdims)
        return mean, mx.full(mean.shape, scalar(float(count(a, axes)), mean.dtype))
    inexact = [x for x in (a, weights) if x.dtype in dtypes.INEXACT]
    dtype = promotion.result_dtype(a, weights) if a.dtype in dtypes.INEXACT else at_least_default(*inexact)
    scales = spread_weights(widened(cast(weights, dtype)), a.shape, None if axis is None else axes)
    sums = total(scales, axes, keepdims, scales.dtype)
    _refuse_zero(sums)  # Waits.
    mean = total(cast(a, sums.dtype) * scales, axes, keepdims, sums.dtype) / sums
    return cast(mean, dtype), mx.broadcast_to(cast(sums, dtype), mean.shape)


@overload
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: Literal[False] = False, *, keepdims: bool = False
) -> Array: ...
@overload
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any: ...
def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    """The weighted mean, and with `returned` the sum of the weights. It waits for that sum, to refuse zero."""
    results = _average(a, axis, weights, keepdims)
    return results if returned else results[0]


def _deviations(x: mx.array, rowvar: bool, dtype: mx.Dtype) -> mx.array:
    """One variable in each row, less any constant."""
    if x.ndim > 2:
        raise ValueError(f"variables must have at most two axes, not shape {x.shape}")
    x = whole_or(x, dtype)
    rows = mx.reshape(x, (1, x.size)) if x.ndim < 2 else x if rowvar else x.T
    return difference(rows, rows[:, :1], dtype) if x.dtype in dtypes.INTEGRAL else rows


def _observation_weights(name: str, weights: mx.array, observations: int, dtype: mx.Dtype) -> mx.array:
    if weights.shape != (observations,):
        raise RuntimeError(f"{name} must have shape ({observations},), one for each observation, not {weights.shape}")
    if name == "fweights":
        refuse_any(asarray(weights != mx.round(weights)), TypeError("fweights must be whole numbers"))  # Waits.
    refuse_any(asarray(weights < 0), ValueError(f"{name} cannot be negative"))  # Waits.
    return cast(weights, moments.real_dtype(dtype))


def _covariance(
    variables: Sequence[mx.array | None], rowvar: bool, ddof: int, dtype: mx.Dtype | None, **weights: mx.array | None
) -> mx.array:
    given = [x for x in variables if x is not None]
    dtype = dtype or at_least_default(*given)
    wide = dtypes.native(promotion.accumulating(dtype))
    blocks = [_deviations(x, rowvar, wide) for x in given]
    observations = blocks[0].shape[1]
    if blocks[-1].shape[1] != observations:
        raise ValueError(f"the variables have {observations} and {blocks[-1].shape[1]} observations, not one number")
    x = mx.concatenate(blocks)
    scales = {name: _observation_weights(name, w, observations, wide) for name, w in weights.items() if w is not None}
    if not scales:
        x = weighted = x - moments.mean(x, (1,), True)
        freedom = scalar(float(observations - ddof), moments.real_dtype(wide))
    else:
        frequencies, reliabilities = (scales.get(name, mx.array(1)) for name in ("fweights", "aweights"))
        both = frequencies * reliabilities
        whole, lost = (total(w, (0,), False, w.dtype) for w in (both, both * reliabilities))
        _refuse_zero(whole)  # Waits.
        x = x - total(x * both, (1,), True, wide) / whole
        weighted, freedom = x * both, whole - ddof * lost / whole
    return cast(products.matrix_product(x, adjoint(weighted)) * (1 / mx.maximum(freedom, 0)), dtype)


@public
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> mx.array:
    """The covariance matrix, in the default float dtype or a wider one. It waits for weights, to check them."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be a whole number, not {ddof}")
    lost = int(not bias if ddof is None else ddof)
    return mx.squeeze(_covariance((m, y), rowvar, lost, dtype, fweights=fweights, aweights=aweights))


@public
def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> mx.array:
    """Pearson's correlation coefficients, in the default float dtype or a wider one."""
    covariance = _covariance((x, y), rowvar, 1, dtype)
    deviation = mx.sqrt(mx.real(main_diagonal(covariance)))
    ratios = mx.squeeze(covariance / deviation[:, None] / deviation)
    if ratios.dtype == mx.complex64:
        return join(mx.clip(mx.real(ratios), -1, 1), mx.clip(mx.imag(ratios), -1, 1))
    return mx.clip(ratios, -1, 1)
