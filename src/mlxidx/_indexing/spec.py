"""Where index arrays apply to an array, and the check of their values."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays
from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._base.convert import cast
from mlxidx._indexing import bounds
from mlxidx._indexing.bounds import Mode
from mlxidx._kernels.dims import KernelDims
from mlxidx._kernels.launch import OUT_OF_BOUNDS
from mlxidx._mlx.compiling import cached_compile
from mlxidx._mlx.tracing import can_read


class IndexSpec(NamedTuple):
    """Index arrays of one shape apply to neighbouring axes, and their shape takes those axes' place."""

    axis: int  # The first of those axes.
    mode: Mode
    along: bool = False  # One index array, with the shape of the whole selection, as in `take_along_axis`.
    distinct: bool = False  # It is known that no place is named twice.
    names: tuple[int, ...] = ()  # The axes' numbers in error messages, if they differ.
    onto_zeros: bool = False  # For a sum: the array is all zeros, and need not be read.
    waited: bool = False  # This call has evaluated the indices, and found them in range.

    def lengths(self, x: mx.array, indices: Sequence[mx.array]) -> Shape:
        """The lengths of the indexed axes."""
        return x.shape[self.axis : self.axis + len(indices)]

    def selected_shape(self, x: mx.array, indices: Sequence[mx.array]) -> Shape:
        """The shape of what the indices select."""
        if self.along:
            return indices[0].shape
        return (*x.shape[: self.axis], *indices[0].shape, *x.shape[self.axis + len(indices) :])

    @property
    def unchecked(self) -> "IndexSpec":
        """This spec for further uses of indices that have been checked once."""
        return IndexSpec(self.axis, "fill" if self.mode == "raise" else self.mode, self.along, self.distinct)


def linear_positions(indices: Sequence[mx.array], lengths: Shape, mode: Mode) -> mx.array:
    """The row-major int64 position that each set of indices names, or -1 for one out of range."""
    positions, *others = (bounds.resolve(*pair, mode) for pair in zip(indices, lengths, strict=True))
    for other, length in zip(others, lengths[1:], strict=True):
        joined = positions * length + other
        positions = mx.where((positions < 0) | (other < 0), -1, joined) if mode in ("raise", "fill") else joined
    return positions


def _even_cut(lengths: Shape) -> tuple[int, Shape]:
    """Where to cut several axes into the most even halves, and the halves' lengths."""
    cuts = [(cut, (math.prod(lengths[:cut]), math.prod(lengths[cut:]))) for cut in range(1, len(lengths))]
    return min(cuts, key=lambda pair: max(pair[1]))


def fits_kernels(x: mx.array, indices: Sequence[mx.array], spec: IndexSpec) -> bool:
    """Whether the kernels can take the spec. They hold a place on each of two axes in an int32."""
    return len(indices) <= 2 or max(_even_cut(spec.lengths(x, indices))[1]) <= MAX_EXTENT


def kernel_dims(x: mx.array, indices: Sequence[mx.array], spec: IndexSpec) -> KernelDims:
    """The spec as the kernels see it. They take two index arrays at most, so more are joined."""
    lengths, mode = spec.lengths(x, indices), spec.mode
    outer, inner = math.prod(x.shape[: spec.axis]), math.prod(x.shape[spec.axis + len(indices) :])
    entries = indices[0].shape[spec.axis] if spec.along else indices[0].size
    if len(indices) > 2:
        cut, joined = _even_cut(lengths)
        halves = [linear_positions(indices[part], lengths[part], mode) for part in (slice(cut), slice(cut, None))]
        indices = [mx.where(half < 0, 2**62, half) for half in halves]
        lengths, mode = joined, "fill"
    # Narrow index dtypes are rare, and each would compile the kernels anew.
    wide = [cast(index, mx.int32) if index.itemsize < 4 else index for index in indices]
    return KernelDims(wide, outer, lengths, entries, inner, mode, spec.along)


def _check(x: mx.array, indices: Sequence[mx.array], spec: IndexSpec) -> Mode:
    names = spec.names or range(spec.axis, spec.axis + len(indices))
    return bounds.check(indices, spec.lengths(x, indices), names)  # Waits.


def check_bounds(x: mx.array, indices: Sequence[mx.array], spec: IndexSpec) -> IndexSpec:
    """Check the indices now if the mode asks for it, and give the spec that needs no further check."""
    if indices[0].size == 0:
        return spec.unchecked
    if spec.mode == "raise" and (mode := _check(x, indices, spec)) != "fill":  # Waits.
        return IndexSpec(spec.axis, mode, spec.along, spec.distinct, (), spec.onto_zeros, waited=True)
    if spec.mode != "fill" and 0 in spec.lengths(x, indices):
        raise IndexError(f"cannot index an axis of size 0; the array's shape is {x.shape}")
    return spec.unchecked if spec.mode == "raise" else spec


def run_checked(
    function: Callable[[IndexSpec, bool], Callable[..., Arrays]],
    by_kernel: bool,
    x: mx.array,
    other: mx.array,
    indices: Arrays,
    spec: IndexSpec,
) -> mx.array:
    """Call `function(site, by_kernel)(x, other, *indices)`, and raise for a bad index if the mode asks for it.

    Many indices are checked by the kernel as it reads them: in mode "raise" the call also returns its flag.
    """
    by_kernel = by_kernel and fits_kernels(x, indices, spec)
    if not spec.waited and (not by_kernel or indices[0].size <= bounds.FEW):
        spec = check_bounds(x, indices, spec)
    # An index computed from a traced value, such as argsort(x), has no derivative.
    run, arrays = function(spec, by_kernel), (x, other, *map(mx.stop_gradient, indices))
    result, *out_of_bounds = cached_compile(run, *arrays) if by_kernel and len(indices) <= 2 else run(*arrays)
    if spec.mode == "raise" and not (can_read(*out_of_bounds) and out_of_bounds[0].item() != OUT_OF_BOUNDS):  # Waits.
        _check(x, indices, spec)
    return result
