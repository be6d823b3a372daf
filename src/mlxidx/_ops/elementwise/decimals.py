"""Rounding to a number of decimal places, by NumPy's method."""

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.convert import from_pairs, scalar, widened
from mlxidx._mlx.memory import contiguous


def _round_integers(x: mx.array, unit: int) -> mx.array:
    if unit >= 2**64:
        return mx.zeros_like(x)
    # On magnitudes in uint64, where every value is exact. MLX 0.32.5 goes through float32.
    words = mx.astype(x, mx.uint64)
    magnitude = mx.where(x < 0, -words, words)
    step, half = scalar(unit, mx.uint64), scalar(unit // 2, mx.uint64)
    whole = magnitude // step
    rest = magnitude - whole * step
    rounded = (whole + ((rest > half) | ((rest == half) & ((whole & 1) == 1)))) * step
    return mx.astype(mx.where(x < 0, -rounded, rounded), x.dtype)


def round_to(x: mx.array, decimals: int) -> mx.array:
    """`x` rounded to a multiple of `10 ** -decimals`, with ties to even."""
    if x.dtype not in dtypes.INEXACT:
        return x if decimals >= 0 else _round_integers(x, 10 ** min(-decimals, 20))
    if decimals == 0:
        return mx.round(x)
    if x.dtype == mx.complex64:
        # `mx.view` has no derivative, and that of rounding is zero.
        pairs = mx.view(contiguous(mx.stop_gradient(x)[..., None]), mx.float32)
        return from_pairs(round_to(pairs, decimals))
    # 16-bit floats would overflow when scaled.
    wide = widened(x)
    unit = scalar(float(f"1e{abs(decimals)}"), wide.dtype)
    return mx.astype(mx.round(wide * unit) / unit if decimals > 0 else mx.round(wide / unit) * unit, x.dtype)
