"""The sizes and index arrays of an indexed access, as `source/dims.h` reads them."""

from typing import Final, NamedTuple

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._kernels.launch import Kernel

# Any other mode reaches the kernels as FILL.
_MODES: Final = {"FILL": 0, "WRAP": 1, "CLIP": 2, "CLAMP": 3}
_NUMBERS: Final = "outer first_length second_length count inner mode along"

# Below this size, offsets take 32 bits and have room to step past the end.
_NARROW_BYTES: Final = 2**31


# The most axes that a kernel can be told of, and the names of the numbers that tell it.
MAX_AXES: Final = 8
AXES: Final = " ".join(["ndim", *(f"extent{axis}" for axis in range(MAX_AXES))])


def axes_of(shape: Shape) -> dict[str, int]:
    """The numbers `AXES`."""
    return dict(zip(AXES.split(), (len(shape), *shape, *[1] * (MAX_AXES - len(shape))), strict=True))


def indexing_kernel(name: str, inputs: str, outputs: str, numbers: str = "", **constants: int) -> Kernel:
    """A kernel that reads a `KernelDims`, and then `numbers` of its own."""
    return Kernel(name, inputs, outputs, f"{_NUMBERS} {numbers}", "dims", **_MODES, **constants)


class KernelDims(NamedTuple):
    """An array as (outer, *lengths, inner), and its selection as (outer, entries, inner)."""

    indices: list[mx.array]  # One or two, of the same shape.
    outer: int
    lengths: Shape  # One for each index array.
    entries: int
    inner: int
    mode: str
    along: bool  # An index for each element of the selection, and not for each entry.

    @property
    def length(self) -> int:
        """The indexed axes as one."""
        return self.lengths[0] * self._second_length

    @property
    def _second_length(self) -> int:
        return self.lengths[1] if len(self.lengths) == 2 else 1

    @property
    def pair(self) -> list[mx.array]:
        """The inputs `first` and `second`. A lone index array stands in for the second."""
        return [self.indices[0], self.indices[-1]]

    def numbers(self, **more: int) -> dict[str, int]:
        """What `read_dims` reads, and the kernel's own numbers."""
        sizes = self.outer, self.lengths[0], self._second_length, self.entries, self.inner
        values = *sizes, _MODES.get(self.mode.upper(), _MODES["FILL"]), self.along
        return dict(zip(_NUMBERS.split(), values, strict=True), **more)

    def offset(self, itemsize: int) -> mx.Dtype:
        """The type for offsets into either array. 32 bits are faster."""
        largest = self.outer * max(self.length, self.entries) * self.inner * itemsize
        return mx.uint32 if largest < _NARROW_BYTES else mx.uint64

    def index_template(self) -> dict[str, bool | mx.Dtype]:
        """The template arguments that describe the index arrays."""
        return {
            "PAIR": len(self.indices) == 2,
            "First": self.indices[0].dtype,
            "Second": self.indices[-1].dtype,
        }
