"""Floats as pairs of a fraction and a power of two along a last axis, so that no product of them overflows."""

import mlx.core as mx


def _limits(dtype: mx.Dtype) -> tuple[int, int]:
    """The bias of the exponent, and the bits below it."""
    return (1023, 52) if dtype == mx.float64 else (127, 23)


def _power_of_two(exponents: mx.array) -> mx.array:
    # From bits, since no library promises that `power` is exact.
    bias, shift = _limits(exponents.dtype)
    whole = exponents.astype(mx.int64 if exponents.itemsize == 8 else mx.int32)
    return mx.view((whole + bias) << shift, exponents.dtype)


def split(x: mx.array, exponents: mx.array | int = 0) -> mx.array:
    """The pairs for `x * 2**exponents`, where `x` is float32, float64 or complex64."""
    fixed = mx.stop_gradient(x)
    size = mx.maximum(mx.abs(fixed.real), mx.abs(fixed.imag)) if x.dtype == mx.complex64 else mx.abs(fixed)
    most = _limits(x.dtype)[0] - 1
    own = mx.where(mx.isfinite(size) & (size > 0), mx.clip(mx.floor(mx.log2(size)), -most, most), 0)
    return mx.stack([x * _power_of_two(-own), (own + exponents).astype(x.dtype)], axis=-1)


def _exponents(pairs: mx.array) -> mx.array:
    return mx.stop_gradient(mx.real(pairs[..., 1]))


def multiply(a: mx.array, b: mx.array) -> mx.array:
    """The product of two arrays of pairs."""
    return split(a[..., 0] * b[..., 0], _exponents(a) + _exponents(b))


def divide(a: mx.array, b: mx.array) -> mx.array:
    """The quotient of two arrays of pairs."""
    return split(a[..., 0] / b[..., 0], _exponents(a) - _exponents(b))


def join(pairs: mx.array) -> mx.array:
    """The numbers that the pairs stand for."""
    most = 2 * _limits(pairs.dtype)[0] - 2
    exponents = mx.clip(_exponents(pairs), -most, most)
    half = mx.floor(exponents / 2)  # The whole power may be out of range where the result is not.
    return pairs[..., 0] * _power_of_two(half) * _power_of_two(exponents - half)
