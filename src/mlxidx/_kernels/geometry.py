"""The sizes and index arrays of an indexed access, as `source/site.h` reads them."""

from typing import Final, NamedTuple

import mlx.core as mx

from mlxidx._base.axes import Shape

_MODE_NUMBERS: Final = {"wrap": 1, "clip": 2, "clamp": 3}

# Below this size, offsets take 32 bits and have room to step past the end.
_NARROW_BYTES: Final = 2**31

ALARM_OUTPUT: Final[tuple[Shape, mx.Dtype]] = (1,), mx.uint32


class Geometry(NamedTuple):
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

    def numbers(self, *more: int) -> tuple[int, ...]:
        """What `read_site` reads, and after it the kernel's own numbers."""
        sizes = self.outer, self.lengths[0], self._second_length, self.entries, self.inner
        return *sizes, _MODE_NUMBERS.get(self.mode, 0), int(self.along), *more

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
