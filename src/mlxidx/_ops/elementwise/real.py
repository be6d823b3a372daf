"""Functions of real floats that MLX lacks, or whose special cases it misses. Operands share one dtype."""

import math
from collections.abc import Callable
from typing import Final

import mlx.core as mx

from mlxidx._autodiff.elementwise import with_derivatives
from mlxidx._base.convert import widened
from mlxidx._mlx.compiling import fused, precise
from mlxidx._mlx.tracing import may_be_traced


def hypot_steps(a: mx.array, b: mx.array) -> mx.array:
    """`sqrt(a**2 + b**2)` in float32 or float64, for use inside another fused function."""
    largest = mx.stop_gradient(mx.maximum(mx.abs(a), mx.abs(b)))
    # Scaling rounds, so only operands whose squares could leave the range are scaled.
    extreme = ((largest > 1e18) & (largest < math.inf)) | ((largest < 1e-15) & (largest > 0))
    scale = mx.where(extreme, largest, 1)
    # The root of 0 has no finite slope, so the origin takes that of 1 and is then replaced.
    root = mx.sqrt(mx.square(a / scale) + mx.square(b / scale) + (largest == 0))
    is_infinite = mx.logical_or(mx.abs(a) == math.inf, mx.abs(b) == math.inf)
    return mx.where(is_infinite, math.inf, mx.where(largest == 0, 0, scale * root))


def exp(x: mx.array) -> mx.array:
    """The exponential. On the CPU the float32 error of MLX 0.32.5 grows with `x`, to 31 epsilons at 80."""
    if mx.default_device().type is mx.cpu and x.dtype == mx.float32:
        return mx.astype(mx.exp(mx.astype(x, mx.float64)), mx.float32)
    return mx.exp(x)


@fused
def _sin_keeping_zeros(x: mx.array) -> mx.array:
    return mx.where(x == 0, x, mx.sin(x))


def sin(x: mx.array) -> mx.array:
    """The sine. On the CPU, MLX 0.32.5 drops the sign of a zero that is narrower than float64."""
    return mx.sin(x) if x.dtype == mx.float64 else _sin_keeping_zeros(x)


def _logarithm(native: Callable[[mx.array], mx.array], base: int) -> Callable[[mx.array], mx.array]:
    # MLX 0.32.5 scales the derivative by a float32 constant, whatever the dtype.
    wide = with_derivatives(native, lambda x: 1 / (x * math.log(base)))
    return lambda x: wide(x) if x.dtype == mx.float64 else native(x)


log2: Final = _logarithm(mx.log2, 2)
log10: Final = _logarithm(mx.log10, 10)


def power(a: mx.array, b: mx.array) -> mx.array:
    """`a ** b`. At `0 ** 0` both slopes are 0, as in PyTorch; MLX 0.32.5 gives NaN and infinity."""
    return mx.power(mx.where(mx.logical_and(a == 0, b == 0), 1, a) if may_be_traced(a, b) else a, b)


@fused
def hypot(a: mx.array, b: mx.array) -> mx.array:
    """`sqrt(a**2 + b**2)` without overflow or underflow on the way."""
    return hypot_steps(widened(a), widened(b)).astype(a.dtype)


@fused
def sign(x: mx.array) -> mx.array:
    """-1, 0, 1 or NaN. MLX 0.32.5 gives 0 for NaN."""
    return mx.where(x != x, x, mx.sign(x))


@fused
def remainder(a: mx.array, b: mx.array) -> mx.array:
    """The remainder with the sign of `b`, which MLX 0.32.5 does not give to a zero."""
    rest = precise(mx.remainder, a, b)
    # Both sums turn either zero into +0, and keep the slope.
    return mx.where(b < 0, -(0 - rest), rest + 0)


@fused
def floor_divide(a: mx.array, b: mx.array) -> mx.array:
    """The floor of the exact quotient: `1.0 // 0.1` is 9, although `1.0 / 0.1` rounds to 10."""
    a, b = mx.stop_gradient(a), mx.stop_gradient(b)
    quotient = a / b
    floor = mx.floor(quotient)
    # A whole quotient was rounded up if nearly all of `b` remains. The others skip the slow remainder.
    rest = precise(mx.remainder, mx.where(quotient == floor, a, 0), b)
    return mx.where(2 * mx.abs(rest) > mx.abs(b), floor - 1, floor)
