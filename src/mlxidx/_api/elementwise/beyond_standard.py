"""NumPy's elementwise functions that the standard lacks. Integers give the default float dtype."""

import math
import operator
from typing import Any

import array_api_extra as xpx
import mlx.core as mx
import numpy as np

from mlxidx._api.data_types import finfo
from mlxidx._api.elementwise import arithmetic
from mlxidx._api.elementwise.operands import REAL, floats, numbers, require
from mlxidx._api.elementwise.transcendental import sin
from mlxidx._api.elementwise.ufunc_options import with_options
from mlxidx._api.interchange import asarray
from mlxidx._api.options import stored
from mlxidx._api.searching import where
from mlxidx._array.array import Array
from mlxidx._array.complex128 import Complex128Array
from mlxidx._autodiff import selection
from mlxidx._base.convert import cast, common
from mlxidx._base.dtypes import ALL, COMPLEX, INEXACT, INTEGRAL
from mlxidx._boundary.markers import ArrayLike, Operand
from mlxidx._boundary.public import complex128_by, public
from mlxidx._mlx.compiling import fused, precise
from mlxidx._ops.elementwise import float_bits, integer
from mlxidx._ops.elementwise.comparison import compare
from mlxidx._ops.elementwise.complex64 import join
from mlxidx._ops.elementwise.mixed import at_least_default


@with_options
@public
def exp2(x: ArrayLike, /) -> mx.array:
    """`2 ** x`."""
    return arithmetic.pow(2, *floats("exp2", ALL, x))


@with_options
@public
def float_power(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 ** x2` in the default float dtype, or a wider one."""
    return arithmetic.pow(*common(x1, x2, dtype=at_least_default(x1, x2)))


@fused
def _integer_fmod(a: mx.array, b: mx.array) -> mx.array:
    rest = integer.remainder(a, b)
    return mx.where(mx.logical_or(rest == 0, (a < 0) == (b < 0)), rest, rest - b)


@with_options
@public
def fmod(x1: Operand, x2: Operand, /) -> mx.array:
    """The remainder with the sign of `x1`, as in C. An integer over 0 gives 0."""
    a, b = numbers("fmod", REAL, x1, x2)
    if a.dtype in INTEGRAL:
        return _integer_fmod(a, b)
    return float_bits.copysign(precise(mx.remainder, mx.abs(a), mx.abs(b)), a)


@fused
def _fmax(a: mx.array, b: mx.array) -> mx.array:
    return selection.where(mx.logical_or(compare(operator.ge, a, b), mx.isnan(b)), a, b)


@fused
def _fmin(a: mx.array, b: mx.array) -> mx.array:
    return selection.where(mx.logical_or(compare(operator.le, a, b), mx.isnan(b)), a, b)


@with_options
@public
def fmax(x1: Operand, x2: Operand, /) -> mx.array:
    """The greater of each pair. NaN loses."""
    return _fmax(*common(x1, x2))


@with_options
@public
def fmin(x1: Operand, x2: Operand, /) -> mx.array:
    """The lesser of each pair. NaN loses."""
    return _fmin(*common(x1, x2))


@public
def angle(z: ArrayLike, deg: bool = False) -> mx.array:
    """The argument of each complex number, from -pi to pi, or with `deg` in degrees."""
    return xpx.angle(asarray(floats("angle", ALL, z)[0]), deg=deg)


@public
def sinc(x: ArrayLike) -> mx.array:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""
    turn = asarray(floats("sinc", ALL, x)[0]) * math.pi
    # So near 0 that the quotient is 1.
    turn = where(turn == 0, finfo(turn).eps, turn)
    return sin(turn) / turn


@with_options
@public
def deg2rad(x: ArrayLike, /) -> mx.array:
    """Degrees as radians."""
    return arithmetic.multiply(floats("deg2rad", REAL, x)[0], math.pi / 180)


@with_options
@public
def rad2deg(x: ArrayLike, /) -> mx.array:
    """Radians as degrees."""
    return arithmetic.multiply(floats("rad2deg", REAL, x)[0], 180 / math.pi)


@public
def isreal(x: ArrayLike) -> mx.array:
    """Whether each imaginary part is 0."""
    return mx.imag(x) == 0 if x.dtype in COMPLEX else mx.ones(x.shape, mx.bool_)


@public
def iscomplex(x: ArrayLike) -> mx.array:
    """Whether each imaginary part is not 0."""
    return cast(mx.imag(x), mx.bool_) if x.dtype in COMPLEX else mx.zeros(x.shape, mx.bool_)


@with_options
@public
def isposinf(x: ArrayLike) -> mx.array:
    """Whether each real number is +inf."""
    require("isposinf", x.dtype, REAL)
    return compare(operator.eq, x, math.inf)


@with_options
@public
def isneginf(x: ArrayLike) -> mx.array:
    """Whether each real number is -inf."""
    require("isneginf", x.dtype, REAL)
    return compare(operator.eq, x, -math.inf)


@fused
def _replace(x: mx.array, nan: mx.array, posinf: mx.array, neginf: mx.array) -> mx.array:
    return mx.where(x != x, nan, mx.where(x == math.inf, posinf, mx.where(x == -math.inf, neginf, x)))


@public
@complex128_by(lambda x, nan, posinf, neginf: np.nan_to_num(x, True, nan, posinf, neginf))
def _finite(x: ArrayLike, nan: Operand, posinf: Operand | None, neginf: Operand | None) -> mx.array:
    if x.dtype not in INEXACT:
        return x
    limits = finfo(x.dtype)
    given = nan, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
    fills = [mx.broadcast_to(fill, x.shape) if fill.ndim else fill for fill in common(*given, dtype=limits.dtype)]
    if x.dtype in COMPLEX:
        return join(_replace(mx.real(x), *fills), _replace(mx.imag(x), *fills))
    return _replace(x, *fills)


def nan_to_num(x: Any, copy: bool | None = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    """Replace NaN and the infinities, those by default with the dtype's extremes. `copy=False` writes to `x`."""
    result = _finite(x, nan, posinf, neginf)
    return result if copy or not isinstance(x, (mx.array, Complex128Array, np.ndarray)) else stored(result, x)
