"""Powers, logarithms, and circular and hyperbolic functions. Integers give the default float dtype."""

from collections.abc import Callable

import mlx.core as mx

from mlxidx._api.elementwise.operands import REAL, by_parts, floats
from mlxidx._api.elementwise.short_cuts import binary, unary
from mlxidx._api.elementwise.ufunc_options import with_options
from mlxidx._base.convert import cast
from mlxidx._base.dtypes import COMPLEX, REAL_FLOATING
from mlxidx._base.promotion import floating
from mlxidx._boundary.markers import (
    ArrayLike,
    Operand,
)
from mlxidx._boundary.public import complex128_by, public
from mlxidx._ops.elementwise import complex64, complex_parts
from mlxidx._ops.elementwise import real as real_ops


def _apply(x: mx.array, for_real: Callable[..., mx.array], for_complex: Callable[..., mx.array]) -> mx.array:
    return for_complex(x) if x.dtype in COMPLEX else for_real(cast(x, floating(x.dtype)))


@unary(real_ops.exp, REAL_FLOATING)
@public
def exp(x: ArrayLike, /) -> mx.array:
    """The exponential."""
    return _apply(x, real_ops.exp, complex64.exp)


@unary(mx.expm1, REAL_FLOATING)
@public
@complex128_by(by_parts(complex_parts.expm1))
def expm1(x: ArrayLike, /) -> mx.array:
    """`exp(x) - 1`, accurate near 0."""
    return _apply(x, mx.expm1, complex64.expm1)


@unary(mx.log, REAL_FLOATING)
@public
def log(x: ArrayLike, /) -> mx.array:
    """The natural logarithm."""
    return _apply(x, mx.log, complex64.log)


@unary(mx.log1p, REAL_FLOATING)
@public
@complex128_by(by_parts(complex_parts.log1p))
def log1p(x: ArrayLike, /) -> mx.array:
    """`log(1 + x)`, accurate near 0."""
    return _apply(x, mx.log1p, complex64.log1p)


@unary(mx.log2, REAL_FLOATING - {mx.float64})
@public
def log2(x: ArrayLike, /) -> mx.array:
    """The logarithm to base 2."""
    return _apply(x, real_ops.log2, complex64.log2)


@unary(mx.log10, REAL_FLOATING - {mx.float64})
@public
def log10(x: ArrayLike, /) -> mx.array:
    """The logarithm to base 10."""
    return _apply(x, real_ops.log10, complex64.log10)


@unary(mx.sqrt, REAL_FLOATING)
@public
def sqrt(x: ArrayLike, /) -> mx.array:
    """The principal square root."""
    return _apply(x, mx.sqrt, complex64.sqrt)


@unary(real_ops.sin, REAL_FLOATING)
@public
def sin(x: ArrayLike, /) -> mx.array:
    """The sine of radians."""
    return _apply(x, real_ops.sin, complex64.sin)


@unary(mx.cos, REAL_FLOATING)
@public
def cos(x: ArrayLike, /) -> mx.array:
    """The cosine of radians."""
    return _apply(x, mx.cos, complex64.cos)


@unary(mx.tan, REAL_FLOATING)
@public
@complex128_by(by_parts(complex_parts.tan))
def tan(x: ArrayLike, /) -> mx.array:
    """The tangent of radians."""
    return _apply(x, mx.tan, complex64.tan)


@unary(mx.arcsin, REAL_FLOATING)
@public
def asin(x: ArrayLike, /) -> mx.array:
    """The inverse sine."""
    return _apply(x, mx.arcsin, complex64.asin)


@unary(mx.arccos, REAL_FLOATING)
@public
def acos(x: ArrayLike, /) -> mx.array:
    """The inverse cosine."""
    return _apply(x, mx.arccos, complex64.acos)


@unary(mx.arctan, REAL_FLOATING)
@public
def atan(x: ArrayLike, /) -> mx.array:
    """The inverse tangent."""
    return _apply(x, mx.arctan, complex64.atan)


@unary(mx.sinh, REAL_FLOATING)
@public
def sinh(x: ArrayLike, /) -> mx.array:
    """The hyperbolic sine."""
    return _apply(x, mx.sinh, complex64.sinh)


@unary(mx.cosh, REAL_FLOATING)
@public
def cosh(x: ArrayLike, /) -> mx.array:
    """The hyperbolic cosine."""
    return _apply(x, mx.cosh, complex64.cosh)


@unary(mx.tanh, REAL_FLOATING)
@public
@complex128_by(by_parts(complex_parts.tanh))
def tanh(x: ArrayLike, /) -> mx.array:
    """The hyperbolic tangent."""
    return _apply(x, mx.tanh, complex64.tanh)


@unary(mx.arcsinh, REAL_FLOATING)
@public
def asinh(x: ArrayLike, /) -> mx.array:
    """The inverse hyperbolic sine."""
    return _apply(x, mx.arcsinh, complex64.asinh)


@unary(mx.arccosh, REAL_FLOATING)
@public
@complex128_by(by_parts(complex_parts.acosh))
def acosh(x: ArrayLike, /) -> mx.array:
    """The inverse hyperbolic cosine."""
    return _apply(x, mx.arccosh, complex64.acosh)


@unary(mx.arctanh, REAL_FLOATING)
@public
def atanh(x: ArrayLike, /) -> mx.array:
    """The inverse hyperbolic tangent."""
    return _apply(x, mx.arctanh, complex64.atanh)


@binary(mx.arctan2, REAL_FLOATING)
@public
def atan2(x1: Operand, x2: Operand, /) -> mx.array:
    """The angle of the point with ordinate `x1` and abscissa `x2`, from -pi to pi."""
    return mx.arctan2(*floats("atan2", REAL, x1, x2))


@with_options
@public
def hypot(x1: Operand, x2: Operand, /) -> mx.array:
    """`sqrt(x1**2 + x2**2)`, without overflow or underflow on the way."""
    return real_ops.hypot(*floats("hypot", REAL, x1, x2))


@binary(mx.logaddexp, REAL_FLOATING)
@public
def logaddexp(x1: Operand, x2: Operand, /) -> mx.array:
    """`log(exp(x1) + exp(x2))`, without overflow on the way."""
    return mx.logaddexp(*floats("logaddexp", REAL, x1, x2))
