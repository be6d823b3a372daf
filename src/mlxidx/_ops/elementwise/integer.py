"""Integer arithmetic with NumPy's answers where C++ has none. Operands share one dtype."""

from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.checks import verify
from mlxidx._mlx.compiling import fused
from mlxidx._mlx.mapping import mapped_alike


def _is_hazard(divisor: mx.array) -> mx.array:
    # Division by 0 differs between devices, and the least integer over -1 ends the process in MLX 0.32.5.
    return (divisor == 0) | (divisor == -1) if divisor.dtype in dtypes.SIGNED else divisor == 0


@fused
def floor_divide(a: mx.array, b: mx.array) -> mx.array:
    """The quotient, rounded down. It is 0 for a divisor of 0, and wraps for the least integer over -1."""
    hazard = _is_hazard(b)
    return mx.where(hazard, a * b, mx.floor_divide(a, mx.where(hazard, 1, b)))


@fused
def remainder(a: mx.array, b: mx.array) -> mx.array:
    """The remainder with the sign of `b`. It is 0 for a divisor of 0."""
    return mx.remainder(a, mx.where(_is_hazard(b), 1, b))


def _within_width(count: mx.array) -> tuple[mx.array, mx.array]:
    """Which counts C++ defines a shift for, and the counts with the greatest of those in place of the rest."""
    width = 8 * count.itemsize
    valid = (count >= 0) & (count < width)
    return valid, mx.where(valid, count, width - 1)


@fused
def left_shift(a: mx.array, b: mx.array) -> mx.array:
    """`a << b`. A count that is negative or beyond the width shifts every bit out."""
    a, b = mapped_alike(a, b)
    valid, count = _within_width(b)
    return mx.where(valid, a << count, 0)


@fused
def right_shift(a: mx.array, b: mx.array) -> mx.array:
    """`a >> b`. A count that is negative or beyond the width leaves only the sign."""
    a, b = mapped_alike(a, b)
    valid, count = _within_width(b)
    return a >> count if a.dtype in dtypes.SIGNED else mx.where(valid, a >> count, 0)


def _refuse_negative(exponents: Any) -> None:
    if (least := np.min(exponents)) < 0:
        raise ValueError(f"an integer cannot be raised to the power {least}; the least exponent is 0")


def check_exponent(exponent: mx.array | int) -> None:
    """Refuse a negative power of an integer. Under MLX's own compile and vmap it passes, and gives 0."""
    if not isinstance(exponent, mx.array):
        if exponent < 0:
            _refuse_negative(exponent)
    elif exponent.dtype in dtypes.SIGNED and exponent.size:
        verify(_refuse_negative, mx.min(exponent))  # Waits.
