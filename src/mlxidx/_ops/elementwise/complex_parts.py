"""Complex functions as formulas in the real part `a` and the imaginary part `b`, in float32 or float64.

MLX 0.32.5's own complex functions differ between devices in overflow, branch cuts and special cases, and
Metal lacks some. These use real operations alone. They may be fused, so every constant is a short decimal.
"""

import math
from collections.abc import Callable
from typing import Final, TypeAlias

import mlx.core as mx

from mlxidx._mlx.compiling import precise
from mlxidx._ops.elementwise.real import exp as real_exp
from mlxidx._ops.elementwise.real import hypot_steps

Parts: TypeAlias = tuple[mx.array, mx.array]
Formula: TypeAlias = Callable[..., Parts]

# From here on exp(-|a|) is lost beside exp(|a|), even in float64.
_ONE_SIDED: Final = 20
# From here on 1 is lost beside the square of a number, even in float64.
_FAR: Final = 1e8


def _flipped(x: mx.array, by: mx.array) -> mx.array:
    """`x`, negated where `by` is negative or -0."""
    return mx.where((by < 0) | (1 / by < 0), -x, x)


def _is_infinite(x: mx.array) -> mx.array:
    return mx.abs(x) == math.inf


def _is_finite(x: mx.array) -> mx.array:
    return mx.abs(x) < math.inf


def _is_far(a: mx.array, b: mx.array) -> mx.array:
    return (mx.abs(a) > _FAR) | (mx.abs(b) > _FAR)


def _constant(value: float, like: mx.array) -> mx.array:
    return mx.array(value, like.dtype)


def _scale(a: mx.array, b: mx.array) -> mx.array:
    """A power of four that moves a number away from overflow and from the subnormals."""
    largest = mx.maximum(mx.abs(a), mx.abs(b))
    return mx.where(largest > 1e37, 0.25, mx.where(largest < 1e-30, 1048576, _constant(1, a)))


def _turned(formula: Formula) -> Formula:
    """`-i f(iz)`, which makes a circular function of an odd hyperbolic one."""

    def circular(a: mx.array, b: mx.array) -> Parts:
        real, imag = formula(-b, a)
        return imag, -real

    return circular


def divide(a: mx.array, b: mx.array, c: mx.array, d: mx.array) -> Parts:
    """`(a + bi) / (c + di)` by Smith's method, which squares nothing."""
    above, below = _scale(a, b), _scale(c, d)
    a, b, c, d = a * above, b * above, c * below, d * below
    wide = mx.abs(c) >= mx.abs(d)
    major, minor = mx.where(wide, c, d), mx.where(wide, d, c)
    ratio = minor / major
    is_zero = (c == 0) & (d == 0)
    divisor = mx.where(is_zero, 0, major + minor * ratio)
    real = mx.where(is_zero, a, mx.where(wide, a + b * ratio, a * ratio + b))
    imag = mx.where(is_zero, b, mx.where(wide, b - a * ratio, b * ratio - a))
    return real / divisor * (below / above), imag / divisor * (below / above)


def sign(a: mx.array, b: mx.array) -> Parts:
    """`z / |z|`, and 0 at 0. One infinite part gives the direction of its axis, as in NumPy."""
    scale = _scale(a, b)
    length = hypot_steps(a * scale, b * scale)
    length = mx.where(length == 0, 1, length)

    def part(x: mx.array, other: mx.array) -> mx.array:
        return mx.where(_is_infinite(x) & _is_finite(other), mx.sign(x), x * scale / length + 0)

    has_nan = (a != a) | (b != b)
    return mx.where(has_nan, mx.nan, part(a, b)), mx.where(has_nan, mx.nan, part(b, a))


def sqrt(a: mx.array, b: mx.array) -> Parts:
    """The root in the right half plane."""
    scale = _scale(a, b)
    major = mx.sqrt((mx.abs(a) * scale + hypot_steps(a * scale, b * scale)) / 2) / mx.sqrt(scale)
    minor = mx.where(major == 0, 0, mx.abs(b) / (2 * major))
    real, imag = mx.where(a < 0, minor, major), _flipped(mx.where(a < 0, major, minor), b)
    return mx.where(_is_infinite(b), math.inf, real), mx.where(_is_infinite(b), b, imag)


def exp(a: mx.array, b: mx.array) -> Parts:
    """The exponential. Its modulus is applied in two halves, for it may overflow where the parts do not."""
    half = real_exp(a / 2)
    real, imag = half * mx.cos(b) * half, mx.where(b == 0, b, half * mx.sin(b) * half)
    no_angle = _is_infinite(a) & ~_is_finite(b)
    return mx.where(no_angle, half, real), mx.where(no_angle & (a < 0), 0, imag)


def expm1(a: mx.array, b: mx.array) -> Parts:
    """`exp(z) - 1`, accurate near 0."""
    real, imag = exp(a, b)
    near = precise(mx.expm1, a) * mx.cos(b) - 2 * mx.square(mx.sin(b / 2))
    return mx.where(mx.abs(a) < 1, near + 0, real - 1), imag


def _log_modulus(a: mx.array, b: mx.array) -> mx.array:
    scale = _scale(a, b)
    length = hypot_steps(a * scale, b * scale)
    major, minor = mx.maximum(mx.abs(a), mx.abs(b)), mx.minimum(mx.abs(a), mx.abs(b))
    near_one = precise(mx.log1p, (major - 1) * (major + 1) + minor * minor) / 2
    return mx.where((length > 0.75) & (length < 1.25), near_one, mx.log(length) - mx.log(scale))


def log(a: mx.array, b: mx.array) -> Parts:
    """The natural logarithm."""
    return _log_modulus(a, b), mx.arctan2(b, a)


def log_to_base(base: int) -> Formula:
    """The logarithm to `base`."""

    def formula(a: mx.array, b: mx.array) -> Parts:
        real, imag = log(a, b)
        unit = mx.log(_constant(base, a))
        return real / unit, imag / unit

    return formula


def log1p(a: mx.array, b: mx.array) -> Parts:
    """`log(1 + z)`, accurate near 0."""
    real, imag = log(1 + a, b)
    near = (mx.abs(a) < 0.5) & (mx.abs(b) < 0.5)
    return mx.where(near, precise(mx.log1p, a * (2 + a) + b * b) / 2, real), imag


def _hyperbolic(a: mx.array) -> tuple[mx.array, mx.array, mx.array]:
    """cosh and sinh of `a`, less a common factor that would make them overflow too soon, and that factor."""
    large = mx.abs(a) > _ONE_SIDED
    factor = mx.where(large, real_exp(mx.abs(a) / 2), 1)
    return mx.where(large, factor / 2, mx.cosh(a)), mx.where(large, mx.sign(a) * factor / 2, mx.sinh(a)), factor


def cosh(a: mx.array, b: mx.array) -> Parts:
    """The hyperbolic cosine."""
    even, odd, factor = _hyperbolic(a)
    real = mx.where(_is_infinite(a) & ~_is_finite(b), math.inf, even * mx.cos(b) * factor)
    imag = mx.where((a == 0) & ~_is_finite(b), a, odd * mx.sin(b) * factor)
    return real, mx.where(b == 0, _flipped(b, a), imag)


def sinh(a: mx.array, b: mx.array) -> Parts:
    """The hyperbolic sine."""
    even, odd, factor = _hyperbolic(a)
    real = mx.where(((a == 0) | _is_infinite(a)) & ~_is_finite(b), a, odd * mx.cos(b) * factor)
    return real, mx.where(b == 0, b, even * mx.sin(b) * factor)


def tanh(a: mx.array, b: mx.array) -> Parts:
    """The hyperbolic tangent, in Kahan's form, which does not cancel near the poles."""
    tangent, odd = mx.tan(b), mx.sinh(a)
    secant_squared = 1 + tangent * tangent
    divisor = 1 + secant_squared * odd * odd
    flat = ((mx.abs(a) > _ONE_SIDED) & _is_finite(b)) | _is_infinite(a)
    real = mx.where(flat, mx.sign(a), secant_squared * mx.cosh(a) * odd / divisor)
    imag = mx.where(flat, 4 * tangent / secant_squared * real_exp(-2 * mx.abs(a)), tangent / divisor)
    imag = mx.where(_is_infinite(a), _flipped(_constant(0, a), b), imag)
    return mx.where(a == 0, a, real), mx.where(b == 0, b, imag)


def cos(a: mx.array, b: mx.array) -> Parts:
    """The cosine."""
    return cosh(-b, a)


def _arcs(a: mx.array, b: mx.array) -> tuple[mx.array, mx.array, mx.array]:
    """The real parts of asin and acos, and the size of the imaginary part of both, by Kahan's two roots."""
    height, far = mx.abs(b), _is_far(a, b)
    (p, q), (r, s) = sqrt(1 - a, height), sqrt(1 + a, height)
    sine = mx.arctan2(a, mx.where(far, height, p * r + q * s))
    cosine = mx.where(far | (a == 0), mx.arctan2(mx.where(a == 0, 1, height), a), 2 * mx.arctan2(p, r))
    size = mx.where(far, _log_modulus(a, b) + mx.log(_constant(2, a)), mx.arcsinh(p * s + q * r))
    return mx.where(a == 0, a, sine), cosine, size


def asin(a: mx.array, b: mx.array) -> Parts:
    """The inverse sine."""
    sine, _, size = _arcs(a, b)
    return sine, _flipped(size, b)


def acos(a: mx.array, b: mx.array) -> Parts:
    """The inverse cosine."""
    _, cosine, size = _arcs(a, b)
    return cosine, -_flipped(size, b)


def acosh(a: mx.array, b: mx.array) -> Parts:
    """The inverse hyperbolic cosine."""
    _, cosine, size = _arcs(a, b)
    return size, _flipped(cosine, b)


def atanh(a: mx.array, b: mx.array) -> Parts:
    """The inverse hyperbolic tangent."""
    x, far, length = mx.abs(a), _is_far(a, b), hypot_steps(a, b)
    real = precise(mx.log1p, 4 * x / (mx.square(1 - x) + b * b)) / 4
    # Beside the pole the square of `b` may underflow.
    real = mx.where((x == 1) & (mx.abs(b) < 1e-10), (mx.log(1 + x) - mx.log(mx.abs(b))) / 2, real)
    real = mx.where(far, mx.where(_is_infinite(length), 0, x / length / length), real)
    right_angle = _flipped(mx.arctan2(length, _constant(0, a)), b)
    imag = mx.where(far & (b == b), right_angle, mx.arctan2(2 * b, (1 - x) * (1 + x) - b * b) / 2)
    return mx.where(a == 0, a, _flipped(real, a)), imag


sin: Final = _turned(sinh)
tan: Final = _turned(tanh)
atan: Final = _turned(atanh)
asinh: Final = _turned(asin)
