"""Functions of a float's bits. Integer arithmetic keeps NaN signs and subnormals, which a GPU's floats may not."""

from typing import Final

import mlx.core as mx

from mlxidx._autodiff.elementwise import with_derivatives
from mlxidx._mlx.compiling import fused

_SIGNED_OF_SIZE: Final = {2: mx.int16, 4: mx.int32, 8: mx.int64}


def _bits(x: mx.array) -> mx.array:
    return mx.view(mx.stop_gradient(x), _SIGNED_OF_SIZE[x.itemsize])


def _all_but_sign(x: mx.array) -> mx.array:
    return mx.array(2 ** (8 * x.itemsize - 1) - 1, _SIGNED_OF_SIZE[x.itemsize])


def signbit(x: mx.array) -> mx.array:
    """Whether the sign bit is set."""
    return _bits(x) < 0


@fused
def _merge(a: mx.array, b: mx.array, mask: mx.array) -> mx.array:
    return (a & mask) | (b & ~mask)


def _copysign(a: mx.array, b: mx.array) -> mx.array:
    return mx.view(_merge(_bits(a), _bits(b), _all_but_sign(a)), a.dtype)


@fused
def _step(a: mx.array, b: mx.array, mask: mx.array, infinity: mx.array) -> mx.array:
    size_a, size_b = a & mask, b & mask
    inward = ((a ^ b) < 0) | (size_b < size_a)
    stepped = mx.where(size_a == 0, (b & ~mask) | 1, mx.where(inward, a - 1, a + 1))
    takes_b = (a == b) | ((size_a | size_b) == 0) | (size_b > infinity)
    return mx.where(size_a > infinity, a, mx.where(takes_b, b, stepped))


def _nextafter(a: mx.array, b: mx.array) -> mx.array:
    return mx.view(_step(_bits(a), _bits(b), _all_but_sign(a), _bits(mx.array(mx.inf, a.dtype))), a.dtype)


def _no_slope(a: mx.array, _: mx.array) -> mx.array:
    return mx.zeros_like(a)


copysign: Final = with_derivatives(
    _copysign, lambda a, b: mx.where(signbit(a) == signbit(b), 1, -1).astype(a.dtype), _no_slope
)
nextafter: Final = with_derivatives(_nextafter, lambda a, _: mx.ones_like(a), _no_slope)
