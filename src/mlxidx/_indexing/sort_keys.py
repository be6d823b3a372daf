"""NumPy's order as unsigned integers. NaN sorts last and wins an extreme; complex numbers go by real part first."""

import mlx.core as mx

from mlxidx._autodiff import selection
from mlxidx._base import dtypes
from mlxidx._base.convert import cast, scalar
from mlxidx._kernels.launch import words
from mlxidx._kernels.scatter_reduce import KeyRule
from mlxidx._kernels.sort_plan import INFINITY
from mlxidx._mlx.compiling import fused
from mlxidx._mlx.mapping import mapped_alike


def min_or_max(a: mx.array, b: mx.array, largest: bool) -> mx.array:
    """The elementwise maximum or minimum of two arrays of one dtype."""
    if a.dtype != mx.complex64:
        return selection.maximum(a, b) if largest else selection.minimum(a, b)
    a, b = mapped_alike(a, b)
    low, high = (b, a) if largest else (a, b)
    a_wins = (low.real < high.real) | ((low.real == high.real) & (low.imag <= high.imag))
    return selection.where((a != a) | (a_wins & (b == b)), a, b)


def key_rule(dtype: mx.Dtype, largest: bool) -> KeyRule:
    """How the bits of a real `dtype` of 4 or 8 bytes become a key, of which the greatest belongs to the winner."""
    ones, sign = 2 ** (8 * dtype.size) - 1, 2 ** (8 * dtype.size - 1)
    reverse = 0 if largest else ones
    if dtype not in dtypes.REAL_FLOATING:
        flips = reverse ^ (sign if dtype in dtypes.SIGNED else 0)
        return KeyRule(flips, flips, sign - 1)
    return KeyRule(reverse ^ sign, reverse ^ ones, INFINITY[dtype])


def keyable(x: mx.array) -> mx.array:
    """Real numbers in a dtype of at least 4 bytes."""
    return x if x.itemsize >= 4 else cast(x, mx.float32 if x.dtype in dtypes.REAL_FLOATING else mx.int32)


def _constants(rule: KeyRule, word: mx.Dtype) -> list[mx.array]:
    return [scalar(bits, word) for bits in (*rule, 2 ** (8 * word.size - 1) - 1)]


def _all_set(bits: mx.array) -> mx.array:
    return (bits ^ bits) - 1  # MLX 0.32.5 cannot export `~`.


@fused
def _encode(bits: mx.array, clear: mx.array, set_: mx.array, nan_above: mx.array, magnitude: mx.array) -> mx.array:
    return mx.where((bits & magnitude) > nan_above, _all_set(bits), bits ^ mx.where(bits > magnitude, set_, clear))


@fused
def _decode(keys: mx.array, clear: mx.array, set_: mx.array, magnitude: mx.array) -> mx.array:
    return keys ^ mx.where((keys ^ clear) > magnitude, set_, clear)


def to_key(x: mx.array, largest: bool) -> mx.array:
    """Real numbers as unsigned words, by `key_rule`."""
    wide = keyable(x)
    bits = words(wide)
    return _encode(bits, *_constants(key_rule(wide.dtype, largest), bits.dtype))


def with_winners(x: mx.array, keys: mx.array, largest: bool) -> mx.array:
    """The extreme of `x` and the numbers of `keys`. Key 0, which no float has, leaves `x` as it is."""
    dtype = keyable(x).dtype
    clear, set_, _, magnitude = _constants(key_rule(dtype, largest), keys.dtype)
    winners = cast(mx.view(_decode(keys, clear, set_, magnitude), dtype), x.dtype)
    return mx.where(keys == 0, x, (mx.maximum if largest else mx.minimum)(x, winners))


@fused
def _float_keys(bits: mx.array, sign: mx.array, infinity: mx.array, flip: mx.array) -> mx.array:
    magnitude = bits & (sign - 1)
    return mx.where(magnitude > infinity, _all_set(bits), mx.where(bits < sign, bits | sign, sign - magnitude) ^ flip)


def _complex_keys(x: mx.array) -> mx.array:
    """Numbers come first, then NaN in the imaginary part, in the real part, and in both."""
    real, imag = (sort_keys(part, False) for part in (mx.real(x), mx.imag(x)))
    nan = scalar(2**32 - 1, mx.uint32)
    only_imag_nan = (imag == nan) & (real != nan)
    high, low = mx.where(only_imag_nan, nan - 1, real), mx.where(only_imag_nan, real, imag)
    return (cast(high, mx.uint64) << 32) | cast(low, mx.uint64)


def sort_keys(x: mx.array, descending: bool) -> mx.array:
    """Integers that ascend as `x` is to be sorted. Both zeros have one key, and every NaN has the greatest.

    Unlike a comparison of floats on an Apple GPU, they tell subnormal numbers from zero.
    """
    x = mx.stop_gradient(x)
    if x.dtype == mx.complex64:
        return _complex_keys(-x if descending else x)
    if x.dtype not in dtypes.REAL_FLOATING:
        x = cast(x, mx.uint8) if x.dtype == mx.bool_ else x
        return ~x if descending else x
    bits, sign = words(x), 2 ** (8 * x.itemsize - 1)
    constants = sign, INFINITY[x.dtype], 2 * sign - 1 if descending else 0
    return _float_keys(bits, *(scalar(constant, bits.dtype) for constant in constants))
