"""Means and variances."""

import math

import mlx.core as mx

from mlxidx._autodiff import selection
from mlxidx._autodiff.elementwise import flat_at_zero
from mlxidx._base import dtypes, promotion
from mlxidx._base.convert import cast, scalar, widened
from mlxidx._mlx.shapeless import is_shapeless, reduced
from mlxidx._mlx.tape import constant, step
from mlxidx._ops.elementwise.complex64 import join
from mlxidx._ops.reductions.summation import Axes, count, count_at_replay, total


def as_floating(x: mx.array) -> mx.array:
    """`x`, with integers and bools converted to the default float dtype."""
    return x if x.dtype in dtypes.INEXACT else cast(x, dtypes.default_float())


def real_dtype(dtype: mx.Dtype) -> mx.Dtype:
    """The dtype of the magnitudes of `as_floating`'s results."""
    return mx.float32 if dtype == mx.complex64 else dtypes.native(promotion.floating(dtype))


def require_single_precision(x: mx.array) -> None:
    """Hand the public call to NumPy if a complex result in the precision of `x` would be complex128."""
    if real_dtype(x.dtype) == mx.float64:
        raise dtypes.FallBackToNumPy


def squared_magnitude(x: mx.array) -> mx.array:
    """The square of the absolute value, which is real."""
    return mx.square(mx.real(x)) + mx.square(mx.imag(x)) if x.dtype == mx.complex64 else mx.square(x)


def _average(x: mx.array, axes: Axes, keepdims: bool, where: mx.array | None, correction: float = 0) -> mx.array:
    """The sum of the chosen floats, over their number less `correction`. It is NaN unless that is positive."""
    real = real_dtype(x.dtype)
    if where is None and not is_shapeless():
        freedom = count(x, axes) - float(correction)
        divisor = constant(scalar(freedom if freedom > 0 else math.nan, real))
    else:
        x = x if where is None else selection.where(where, x, scalar(0, x.dtype))
        counts = count_at_replay(x, axes, keepdims) if where is None else total(where, axes, keepdims, mx.int64)
        divisor = cast(counts, real) - scalar(float(correction), real)
        divisor = mx.where(divisor > 0, divisor, math.nan)
    sums = total(x, axes, keepdims, x.dtype)
    return (
        join(mx.real(sums) / divisor, mx.imag(sums) / divisor)
        if x.dtype == mx.complex64
        else step(mx.divide, sums, divisor)
    )


def _integer_total(x: mx.array, axes: Axes, keepdims: bool) -> mx.array:
    """The sum of wide integers, rounded to the default float dtype only after their digits have cancelled."""
    if x.itemsize == 4:
        return as_floating(total(x, axes, keepdims, mx.int64))
    high, low = (total(half, axes, keepdims, mx.int64) for half in (x >> 32, x & (2**32 - 1)))
    carry = (low + 2**31) >> 32
    return as_floating(high + carry) * 2.0**32 + as_floating(low - (carry << 32))


def mean(x: mx.array, axes: Axes, keepdims: bool, where: mx.array | None = None) -> mx.array:
    """The mean, in the dtype of `as_floating`. Real and imaginary parts do not affect each other.

    `where` has the shape of `x`, and chooses the elements that count.
    """
    if x.dtype not in dtypes.INEXACT:
        if x.itemsize >= 4 and count(x, axes) < 2**31 and where is None:
            whole = _integer_total(x, axes, keepdims)
            if is_shapeless():
                return whole / as_floating(count_at_replay(x, axes, keepdims))
            return whole / scalar(count(x, axes), whole.dtype)
        x = as_floating(x)
    return cast(_average(widened(x), axes, keepdims, where), x.dtype)


def _near_zero(x: mx.array, axes: Axes) -> mx.array:
    """Wide integers less their minimum. As floats, neighbours far from zero would be the same number."""
    if x.dtype not in dtypes.INTEGRAL or x.itemsize < 4 or x.size == 0:
        return x
    # The difference may wrap in a signed dtype, but is right when read as unsigned.
    return cast(x - reduced(mx.min, x, axes, True), dtypes.UNSIGNED_OF_SIZE[x.itemsize])


def variance(
    x: mx.array, axes: Axes, keepdims: bool, correction: float, root: bool, where: mx.array | None = None
) -> mx.array:
    """The variance of `x`, or its root. It is NaN where no degree of freedom is left. `where` is that of `mean`."""
    x = as_floating(_near_zero(x, axes) if where is None else x)
    wide = widened(x)
    result = _average(squared_magnitude(wide - mean(wide, axes, True, where)), axes, keepdims, where, correction)
    return cast(flat_at_zero(mx.sqrt, result) if root else result, real_dtype(x.dtype))
