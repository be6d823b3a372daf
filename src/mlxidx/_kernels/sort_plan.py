"""What is asked of a sort, and the order of a dtype as `source/order.h` reads it."""

from functools import lru_cache
from typing import Any, Final, NamedTuple

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.axes import Shape
from mlxidx._kernels.launch import Kernel

# The bits of infinity. A greater magnitude is NaN.
INFINITY: Final = {mx.float16: 0x7C00, mx.bfloat16: 0x7F80, mx.float32: 0x7F80_0000, mx.float64: 0x7FF << 52}

_NUMBERS: Final = "is_signed nan_above descending nan_first"


class SortPlan(NamedTuple):
    """A stable sort of each row, or a part of one. Its results are the values and then the indices, as wanted."""

    descending: bool = False
    values: bool = True
    indices: bool = True
    kept: int | None = None  # Only this many entries from the front are wanted.
    pivots: tuple[int, ...] = ()  # Only these places must be right, with no later entry before one.


class Order(NamedTuple):
    """The order of the real numbers of `dtype`, whose bits a kernel is given as unsigned words."""

    dtype: mx.Dtype
    descending: bool = False
    nan_first: bool = False

    @property
    def is_signed(self) -> bool:
        """Whether the top bit is a sign."""
        return self.dtype in dtypes.SIGNED or self.dtype in INFINITY

    def numbers(self, **more: int) -> dict[str, int]:
        """What `read_order` reads, and the kernel's own numbers."""
        values = self.is_signed, INFINITY.get(self.dtype, 0), self.descending, self.nan_first
        return dict(zip(_NUMBERS.split(), values, strict=True), **more)

    def template(self) -> dict[str, Any]:
        """The types of an item and of its key."""
        size = self.dtype.size
        return {"Word": dtypes.UNSIGNED_OF_SIZE[size], "Key": dtypes.UNSIGNED_OF_SIZE[max(size, 4)]}


def ordering_kernel(name: str, inputs: str, outputs: str, numbers: str, needs: str = "", **constants: int) -> Kernel:
    """A kernel that reads an `Order`, and then `numbers` of its own."""
    return Kernel(name, inputs, outputs, f"{_NUMBERS} {numbers}", f"order {needs}", **constants)


@lru_cache
def unread(dtype: mx.Dtype) -> mx.array:
    """A stand-in for an input that a launch does not read."""
    return mx.array([0] * 8, dtype)


def output(shape: Shape, dtype: mx.Dtype, wanted: bool) -> tuple[Shape, mx.Dtype]:
    """An output of a launch, or a stand-in for one that it does not write."""
    return shape if wanted else (8,), dtype
