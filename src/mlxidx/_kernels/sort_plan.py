"""What is asked of a sort, and the order of a dtype as `source/order.h` reads it."""

from typing import Final, NamedTuple

import mlx.core as mx

# The bits of infinity. A greater magnitude is NaN.
INFINITY: Final = {mx.float16: 0x7C00, mx.bfloat16: 0x7F80, mx.float32: 0x7F80_0000, mx.float64: 0x7FF << 52}


class SortPlan(NamedTuple):
    """A stable sort of each row, or a part of one. Its results are the values and then the indices, as wanted."""

    descending: bool = False
    values: bool = True
    indices: bool = True
    kept: int | None = None  # Only this many entries from the front are wanted.
    pivots: tuple[int, ...] = ()  # Only these places must be right, with no later entry before one.
