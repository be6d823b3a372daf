"""Random numbers from a key of MLX's generator. The same key gives the same numbers."""

import math
from typing import Final

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._base.convert import cast, scalar
from mlxidx._base.device import check_size
from mlxidx._mlx.compiling import fused, precise
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import can_read

_LOW_HALF: Final = 2**32 - 1
_MANY: Final = 2**13


def _pairs(key: mx.array, shape: Shape) -> mx.array:
    """Two random uint32 for each element, along a last axis. MLX 0.32.5 gives Python raw bits only as keys."""
    check_size(shape, mx.uint64)
    if not math.prod(shape):
        return mx.zeros((*shape, 2), mx.uint32)
    return mx.reshape(mx.random.split(key, math.prod(shape)), (*shape, 2))


def words(key: mx.array, shape: Shape) -> mx.array:
    """Random uint64."""
    return mx.reshape(mx.view(_pairs(key, shape), mx.uint64), shape) if math.prod(shape) else mx.zeros(shape, mx.uint64)


def _carry(digit: mx.array, top: mx.array, carry: mx.array | int) -> mx.array:
    """`(digit * (top + 1) + carry) >> 32` for a 32-bit digit and `carry <= top`. No term overflows."""
    low = digit * (top & _LOW_HALF) + digit + (carry & _LOW_HALF)
    return digit * (top >> 32) + (carry >> 32) + (low >> 32)


@fused
def _scaled(fraction: mx.array, top: mx.array, carry: mx.array) -> mx.array:
    """`(fraction * (top + 1) + carry) >> 64`."""
    return _carry(fraction >> 32, top, _carry(fraction & _LOW_HALF, top, carry))


@fused
def _may_carry(fraction: mx.array, top: mx.array) -> mx.array:
    """Whether some `carry` up to `top` would change `_scaled`."""
    return fraction * (top + 1) + top < top


def up_to(key: mx.array, shape: Shape, top: mx.array) -> mx.array:
    """uint64 from 0 to `top` inclusive.

    A random fraction of 128 bits is scaled to the range, so the chances of any two results differ by less than one
    part in 2**64. No fixed number of bits gives none at all, and rejection would have to wait.
    """
    fraction = words(key, shape)
    # Bits are dear on the CPU, and the lower 64 seldom change any result.
    if fraction.size >= _MANY and backend() == "cpu":
        matters = mx.any(_may_carry(fraction, top))
        if can_read(matters) and not matters.item():  # Waits.
            return _scaled(fraction, top, mx.zeros_like(top))
    return _scaled(fraction, top, _scaled(words(key + 1, shape), top, mx.zeros_like(top)))


def unit(key: mx.array, shape: Shape, dtype: mx.Dtype) -> mx.array:
    """Floats from 0 up to but not including 1."""
    if dtype == mx.float64:
        return cast(words(key, shape) >> 11, dtype) * scalar(2.0**-53, dtype)
    check_size(shape, mx.float32)
    return mx.random.uniform(shape=shape, dtype=dtype, key=key)


def exponential(key: mx.array, shape: Shape, dtype: mx.Dtype) -> mx.array:
    """The exponential distribution of mean 1, in float32 or float64."""
    return -precise(mx.log1p, -unit(key, shape, dtype))


def normal(key: mx.array, shape: Shape, dtype: mx.Dtype) -> mx.array:
    """The standard normal distribution."""
    if dtype != mx.float64:
        check_size(shape, mx.float32)
        return mx.random.normal(shape, dtype, key=key)
    # MLX 0.32.5 draws 32 bits for any dtype, so this is Box and Muller's method.
    radius, turn = mx.random.split(key)
    angle = unit(turn, shape, dtype) * scalar(math.tau, dtype)
    return mx.sqrt(2 * exponential(radius, shape, dtype)) * mx.cos(angle)
