"""The formulas of `complex_parts` as differentiable functions of complex64 arrays."""

import math
from collections.abc import Callable
from typing import Final

import mlx.core as mx

from mlxidx._autodiff.elementwise import with_derivatives
from mlxidx._base.convert import from_pairs, from_parts
from mlxidx._mlx.compiling import fused
from mlxidx._mlx.shapeless import is_shapeless
from mlxidx._ops.elementwise import complex_parts as parts
from mlxidx._ops.elementwise import real

# NumPy's limit for taking a power by multiplication.
_MULTIPLY_BELOW: Final = 100


def _is_negative(x: mx.array) -> mx.array:
    return mx.logical_or(x < 0, 1 / x < 0)


def _from_parts(re: mx.array, im: mx.array) -> mx.array:
    """`from_parts`. A shapeless replay cannot view bits, so there a NaN may lose its sign."""
    if not is_shapeless():
        return from_parts(re, im)
    # A product with 1j would spread infinity and NaN to the other part. What is added to `re` has the real part -0,
    # the one number that keeps the sign of either zero. Negating afterwards would not do: see `negative`.
    special = mx.take(mx.array([complex(-0.0, math.inf), complex(-0.0, math.nan)]), mx.isnan(im).astype(mx.uint8))
    z = re + mx.where(mx.isfinite(im), -mx.abs(im) * 1j, special)
    return mx.where(_is_negative(im) == _is_negative(z.imag), z, mx.conj(z))


join: Final = with_derivatives(_from_parts, lambda *_: mx.array(1 + 0j), lambda *_: mx.array(1j))


def _holomorphic(formula: parts.Formula, *slopes: Callable[..., mx.array]) -> Callable[..., mx.array]:
    def halves(*operands: mx.array) -> list[mx.array]:
        return list(formula(*(part for z in operands for part in (z.real, z.imag))))

    pairs = fused(lambda *operands: mx.stack(halves(*operands), axis=-1))
    return with_derivatives(
        lambda *operands: _from_parts(*halves(*operands)) if is_shapeless() else from_pairs(pairs(*operands)), *slopes
    )


def reciprocal(z: mx.array) -> mx.array:
    """`1 / z`."""
    return divide(mx.array(1 + 0j), z)


def _asin_slope(z: mx.array) -> mx.array:
    return reciprocal(sqrt(1 - z * z))


divide: Callable[..., mx.array] = _holomorphic(
    parts.divide, lambda _, w: reciprocal(w), lambda z, w: -divide(divide(z, w), w)
)
sqrt: Callable[..., mx.array] = _holomorphic(parts.sqrt, lambda z: reciprocal(2 * sqrt(z)))
exp: Callable[..., mx.array] = _holomorphic(parts.exp, lambda z: exp(z))
expm1 = _holomorphic(parts.expm1, exp)
log = _holomorphic(parts.log, reciprocal)
log1p = _holomorphic(parts.log1p, lambda z: reciprocal(1 + z))
log2 = _holomorphic(parts.log_to_base(2), lambda z: reciprocal(z * math.log(2)))
log10 = _holomorphic(parts.log_to_base(10), lambda z: reciprocal(z * math.log(10)))
sin: Callable[..., mx.array] = _holomorphic(parts.sin, lambda z: cos(z))
cos: Callable[..., mx.array] = _holomorphic(parts.cos, lambda z: -sin(z))
tan: Callable[..., mx.array] = _holomorphic(parts.tan, lambda z: 1 + mx.square(tan(z)))
sinh: Callable[..., mx.array] = _holomorphic(parts.sinh, lambda z: cosh(z))
cosh: Callable[..., mx.array] = _holomorphic(parts.cosh, sinh)
tanh: Callable[..., mx.array] = _holomorphic(parts.tanh, lambda z: 1 - mx.square(tanh(z)))
asin = _holomorphic(parts.asin, _asin_slope)
acos = _holomorphic(parts.acos, lambda z: -_asin_slope(z))
atan = _holomorphic(parts.atan, lambda z: reciprocal(1 + z * z))
asinh = _holomorphic(parts.asinh, lambda z: reciprocal(sqrt(1 + z * z)))
acosh = _holomorphic(parts.acosh, lambda z: reciprocal(sqrt(z - 1) * sqrt(z + 1)))
atanh = _holomorphic(parts.atanh, lambda z: reciprocal(1 - z * z))


def modulus(z: mx.array) -> mx.array:
    """`|z|` as float32."""
    return real.hypot(z.real, z.imag)


def negative(z: mx.array) -> mx.array:
    """`-z`. On CUDA, MLX 0.32.5 subtracts from 0, which puts a real number on the wrong side of a branch cut."""
    return join(-z.real, -z.imag)


def sign(z: mx.array) -> mx.array:
    """`z / |z|`, and 0 at 0."""
    return join(*parts.sign(z.real, z.imag))


def _power(z: mx.array, w: mx.array) -> mx.array:
    """`z ** w`. As in NumPy, any power 0 is 1, and 0 has other powers only to the right of the imaginary axis."""
    is_zero = z == 0
    general = exp(w * log(mx.where(is_zero, 1, z)))
    # MLX 0.32.5 cannot compile a complex constant that is NaN.
    each_part = mx.where(w.real > 0, 0.0, math.nan)
    of_zero = join(each_part, each_part)
    return mx.where((w == 0) & (is_zero | ~mx.isfinite(z)), 1, mx.where(is_zero, of_zero, general))


power: Callable[..., mx.array] = with_derivatives(
    _power,
    lambda z, w: w * power(z, mx.where(w == 0, 0, w - 1)),
    lambda z, w: power(z, w) * log(mx.where(z == 0, 1, z)),
)


def power_by_number(z: mx.array, exponent: complex) -> mx.array:
    """`z ** exponent`. Small whole exponents multiply, so that `1j ** 2` is exactly -1."""
    if not (exponent.imag == 0 and 0 < abs(exponent) < _MULTIPLY_BELOW and exponent.real % 1 == 0):
        return power(z, mx.array(complex(exponent)))
    result = z
    for digit in f"{int(abs(exponent)):b}"[1:]:
        result = result * result * z if digit == "1" else result * result
    return result if exponent.real > 0 else reciprocal(result)
