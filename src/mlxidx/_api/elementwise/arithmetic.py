"""Arithmetic, signs, rounding and the parts of complex numbers."""

import operator
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._api.elementwise.operands import REAL, WHOLE, by_parts, floats, numbers, promoted, require
from mlxidx._api.elementwise.short_cuts import binary, unary
from mlxidx._api.elementwise.ufunc_options import Casting, read_out, with_options
from mlxidx._api.interchange import asarray
from mlxidx._api.options import stored
from mlxidx._array.array import Array, view_of
from mlxidx._array.steps import BROADCAST, PART, SELECT
from mlxidx._base.convert import common
from mlxidx._base.dtypes import ALL, COMPLEX, INEXACT, INTEGRAL, NUMERIC, REAL_FLOATING, SIGNED
from mlxidx._boundary.markers import (
    ArrayLike,
    Operand,
    Viewed,
)
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._indexing import intervals
from mlxidx._mlx.streams import LOCK
from mlxidx._mlx.tape import step
from mlxidx._ops.elementwise import complex64, complex_parts, float_bits, integer
from mlxidx._ops.elementwise import real as real_ops
from mlxidx._ops.elementwise.decimals import round_to


@binary(mx.array.__add__, ALL, intervals.add)
@public
def add(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 + x2`."""
    return intervals.noted(mx.add(*common(x1, x2)), intervals.add, x1, x2)


@binary(mx.array.__sub__, NUMERIC, intervals.subtract)
@public
def subtract(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 - x2`."""
    return intervals.noted(mx.subtract(*promoted("subtract", NUMERIC, x1, x2)), intervals.subtract, x1, x2)


@binary(mx.array.__mul__, ALL, intervals.multiply)
@public
def multiply(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 * x2`."""
    return intervals.noted(mx.multiply(*common(x1, x2)), intervals.multiply, x1, x2)


@binary(mx.divide, REAL_FLOATING)
@public
def divide(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 / x2`. Integers give the default float dtype."""
    a, b = floats("divide", ALL, x1, x2)
    return complex64.divide(a, b) if a.dtype in COMPLEX else a / b


def _divided(name: str, x1: Operand, x2: Operand) -> mx.array:
    a, b = numbers(name, REAL, x1, x2)
    # MLX's own is right for a divisor that is known to be neither 0 nor -1.
    module = real_ops if a.dtype not in INTEGRAL else mx if type(x2) is int and x2 > 0 else integer
    return intervals.noted(step(getattr(module, name), a, b), getattr(intervals, name), x1, x2)


@with_options
@recorded
@public
def floor_divide(x1: Operand, x2: Operand, /) -> mx.array:
    """The exact quotient, rounded down. An integer over 0 gives 0."""
    return _divided("floor_divide", x1, x2)


@with_options
@recorded
@public
def remainder(x1: Operand, x2: Operand, /) -> mx.array:
    """The remainder of `floor_divide`, with the sign of `x2`. An integer over 0 gives 0."""
    return _divided("remainder", x1, x2)


def divmod(
    x1: Any, x2: Any, out1: Any = None, out2: Any = None, /, *, out: tuple[Any, Any] | None = None, where: Any = True,
    dtype: Any = None, casting: Casting = "same_kind",
) -> tuple[Array, Array]:  # fmt: skip
    """The results of `floor_divide` and `remainder`. `out` has an array or None for each."""
    if out is None:
        if out1 is out2 is dtype is None and where is True and casting == "same_kind":
            return floor_divide(x1, x2), remainder(x1, x2)
        out = out1, out2
    elif type(out) is not tuple or len(out) != 2 or not out1 is out2 is None:
        raise TypeError(f"divmod takes 2 outputs, either by position or as a tuple in out, not {out!r:.80}")
    targets = [*map(read_out, out)]
    with LOCK:
        # Both go to copies first: an output may be an operand, and if the second is refused the first must not change.
        quotient, rest = (
            function(x1, x2, None if x is None else asarray(x, copy=True), where=where, dtype=dtype, casting=casting)
            for function, x in zip((floor_divide, remainder), targets, strict=True)
        )
        return stored(quotient, targets[0]), stored(rest, targets[1])


@with_options
@recorded
@public
def pow(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 ** x2`. Integers refuse a negative exponent, so they wait for a signed array of exponents."""
    a, b = numbers("pow", ALL, x1, x2)
    if a.dtype in COMPLEX:
        return complex64.power(a, b) if isinstance(x2, mx.array) else complex64.power_by_number(a, x2)
    if a.dtype in INTEGRAL:
        integer.check_exponent(x2 if isinstance(x2, (mx.array, int)) else b)  # Waits.
    if isinstance(x2, mx.array):
        return real_ops.power(a, b)  # No step, so that its check is never left out.
    # A product is faster than a general power, and on a GPU more accurate.
    return step(mx.square, a) if x2 == 2 else step(real_ops.power, a, b)


@unary(mx.square, NUMERIC)
@public
def square(x: ArrayLike, /) -> mx.array:
    """`x * x`."""
    return mx.square(*numbers("square", ALL, x))


@unary(mx.reciprocal, REAL_FLOATING)
@public
@complex128_by(lambda z: 1 / z)
def reciprocal(x: ArrayLike, /) -> mx.array:
    """`1 / x`. Integers give the default float dtype."""
    return complex64.reciprocal(x) if x.dtype in COMPLEX else mx.reciprocal(*floats("reciprocal", REAL, x))


@unary(mx.negative, NUMERIC - COMPLEX)
@public
def negative(x: ArrayLike, /) -> mx.array:
    """`-x`."""
    return complex64.negative(x) if require("negative", x.dtype, NUMERIC) in COMPLEX else -x


@with_options
@public
def positive(x: ArrayLike, /) -> mx.array:
    """`+x`, a new array of the same values."""
    return x


@unary(mx.abs, SIGNED | REAL_FLOATING)
@public
def abs(x: ArrayLike, /) -> mx.array:
    """The absolute value. That of a complex number is real."""
    return complex64.modulus(x) if x.dtype in COMPLEX else mx.abs(x)


@unary(mx.abs, REAL_FLOATING)
@public
def fabs(x: ArrayLike, /) -> mx.array:
    """The absolute value of real numbers. Integers give the default float dtype."""
    return mx.abs(*floats("fabs", REAL, x))


@unary(mx.sign, INTEGRAL)
@public
@complex128_by(by_parts(complex_parts.sign))
def sign(x: ArrayLike, /) -> mx.array:
    """`x / abs(x)`, and 0 at 0."""
    if require("sign", x.dtype, NUMERIC) in INTEGRAL:
        return mx.sign(x)
    return complex64.sign(x) if x.dtype in COMPLEX else real_ops.sign(x)


@with_options
@public
def copysign(x1: Operand, x2: Operand, /) -> mx.array:
    """The magnitude of `x1` with the sign bit of `x2`."""
    return float_bits.copysign(*floats("copysign", REAL, x1, x2))


@with_options
@public
def nextafter(x1: Operand, x2: Operand, /) -> mx.array:
    """The float next to `x1` in the direction of `x2`."""
    return float_bits.nextafter(*floats("nextafter", REAL, x1, x2))


@unary(mx.ceil, REAL_FLOATING)
@public
def ceil(x: ArrayLike, /) -> mx.array:
    """Round up, in the same dtype."""
    return x if require("ceil", x.dtype, REAL) in WHOLE else mx.ceil(x)


@unary(mx.floor, REAL_FLOATING)
@public
def floor(x: ArrayLike, /) -> mx.array:
    """Round down, in the same dtype."""
    return x if require("floor", x.dtype, REAL) in WHOLE else mx.floor(x)


@unary(mx.trunc, REAL_FLOATING)
@public
def trunc(x: ArrayLike, /) -> mx.array:
    """Round toward 0, in the same dtype."""
    return x if require("trunc", x.dtype, REAL) in WHOLE else mx.trunc(x)


@unary(mx.round, INEXACT)
@public
def round(x: ArrayLike, /) -> mx.array:
    """Round to the nearest whole number, halves to the even one, in the same dtype."""
    return x if x.dtype in WHOLE else mx.round(x)


@public
@complex128_by(np.round)
def round_decimals(x: ArrayLike, /, decimals: int) -> mx.array:
    """`round` to a multiple of `10 ** -decimals`."""
    return round_to(x, operator.index(decimals))


@unary(mx.round, INEXACT)
@public
def rint(x: ArrayLike, /) -> mx.array:
    """`round`, but integers give the default float dtype."""
    return mx.round(floats("rint", ALL, x)[0])


@public
def real(x: Viewed, /) -> mx.array:
    """A view of the real part."""
    return view_of(x, PART, 0) if x.dtype in COMPLEX else view_of(x, SELECT, ())


@public
def imag(x: Viewed, /) -> mx.array:
    """A view of the imaginary part. Of a real array, read-only zeros."""
    return view_of(x, PART, 1) if x.dtype in COMPLEX else view_of(mx.zeros((), x.dtype), BROADCAST, x.shape)


@unary(mx.conj, COMPLEX)
@public
def conj(x: ArrayLike, /) -> mx.array:
    """The complex conjugate. Real arrays keep their values."""
    return mx.conj(x)
