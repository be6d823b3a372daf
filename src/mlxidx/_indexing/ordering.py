"""Minimum and maximum as NumPy has them: NaN wins, and complex numbers compare by real part first."""

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.convert import cast, scalar


def extreme(a: mx.array, b: mx.array, largest: bool) -> mx.array:
    """The elementwise maximum or minimum of two arrays of one dtype."""
    if a.dtype != mx.complex64:
        return mx.maximum(a, b) if largest else mx.minimum(a, b)
    low, high = (b, a) if largest else (a, b)
    a_wins = (low.real < high.real) | ((low.real == high.real) & (low.imag <= high.imag))
    return mx.where((a != a) | (a_wins & (b == b)), a, b)


def _flips(words: mx.array, dtype: mx.Dtype, is_key: bool) -> mx.array:
    """The bits in which a number of `dtype` differs from its key."""
    sign = scalar(1 << (8 * words.itemsize - 1), words.dtype)
    if dtype not in dtypes.REAL_FLOATING:
        return sign if dtype in dtypes.SIGNED else mx.zeros_like(sign)
    negative = words < sign if is_key else words >= sign
    return mx.where(negative, ~mx.zeros_like(sign), sign)


def _key_source(dtype: mx.Dtype) -> mx.Dtype:
    """The dtype of at least 4 bytes that holds every value of `dtype`."""
    return dtype if dtype.size >= 4 else mx.float32 if dtype in dtypes.REAL_FLOATING else mx.int32


def to_key(x: mx.array, largest: bool) -> mx.array:
    """Real numbers as unsigned words, of which the greatest belongs to the winner."""
    wide = cast(x, _key_source(x.dtype))
    words = mx.view(wide, dtypes.UNSIGNED_OF_SIZE[wide.itemsize])
    keys = words ^ _flips(words, wide.dtype, False)
    keys = keys if largest else ~keys
    return mx.where(mx.isnan(x), ~mx.zeros((), keys.dtype), keys) if x.dtype in dtypes.REAL_FLOATING else keys


def from_key(keys: mx.array, x: mx.array, largest: bool) -> mx.array:
    """The numbers of `keys`, which are updated keys of `x`. A NaN of `x` keeps its payload."""
    keys = keys if largest else ~keys
    source = _key_source(x.dtype)
    numbers = cast(mx.view(keys ^ _flips(keys, source, True), source), x.dtype)
    return mx.where(mx.isnan(x), x, numbers) if x.dtype in dtypes.REAL_FLOATING else numbers
