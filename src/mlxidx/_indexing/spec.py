"""Where index arrays apply to an array, the check of their values, and the sizes that decide the route."""

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import mlx.core as mx

from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._base.convert import cast, scalar
from mlxidx._base.device import check_size
from mlxidx._indexing import bounds, facts
from mlxidx._indexing.bounds import Mode
from mlxidx._kernels import float64, launch
from mlxidx._kernels.dims import KernelDims
from mlxidx._mlx.streams import backend


def common_shape(shapes: Sequence[Shape], error: type[Exception] = IndexError) -> Shape:
    """The shape to which index arrays broadcast."""
    if shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    try:
        return mx.broadcast_shapes(*shapes)  # NumPy's stops at 32 axes.
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise error(f"shape mismatch: index arrays of shapes {listed} do not broadcast together") from None


def fitted(values: mx.array, shape: Shape) -> mx.array:
    """`values` broadcast to `shape` as in an assignment, except that a single value becomes 0-d."""
    if values.shape == shape or not values.ndim:
        return values
    if values.size == 1:
        return mx.reshape(values, ())
    extra = max(values.ndim - len(shape), 0)
    kept = values.shape[extra:]
    if any(extent != 1 for extent in values.shape[:extra]) or any(
        have not in (want, 1) for have, want in zip(reversed(kept), reversed(shape), strict=False)
    ):
        raise ValueError(f"could not broadcast values of shape {values.shape} to the selected shape {shape}")
    return mx.broadcast_to(mx.reshape(values, kept), shape)


class IndexSpec(NamedTuple):
    """Index arrays that broadcast together apply to neighbouring axes, and their shape takes those axes' place."""

    axis: int  # The first of those axes.
    mode: Mode
    along: bool = False  # One index array, which broadcasts to the whole selection, as in `take_along_axis`.
    distinct: bool = False  # It is known that no place is named twice.
    names: tuple[int, ...] = ()  # The axes' numbers in error messages, if they differ.
    onto_zeros: bool = False  # For a sum: the array is all zeros, and need not be read.
    is_local: bool = False  # The array is a copy of just the rows that an update names.
    is_hidden: bool = False  # The mode is "fill" only because a trace hides indices whose mode is "raise".

    def lengths(self, x: mx.array, indices: Sequence[mx.array]) -> Shape:
        """The lengths of the indexed axes."""
        return x.shape[self.axis : self.axis + len(indices)]

    def selected_shape(self, x: mx.array, indices: Sequence[mx.array]) -> Shape:
        """The shape of what the indices select."""
        shape, axis = x.shape, self.axis
        entries = indices[0].shape if len(indices) == 1 else common_shape([index.shape for index in indices])
        return shape[:axis] + (entries[axis : axis + 1] if self.along else entries) + shape[axis + len(indices) :]


def settle(indices: Sequence[mx.array], lengths: Shape, names: Sequence[int], mode: Mode) -> Mode:
    """Check the indices if `mode` asks for it, and give the cheapest mode that serves them all. That is not "raise"."""
    if mode in bounds.IN_RANGE:
        return mode
    is_empty = False
    for index in indices:
        is_empty = is_empty or not index.size
    settled: Mode = "trusted"
    for index, length, name in zip(indices, lengths, names, strict=False):
        # Where nothing is selected NumPy still checks a 0-d index, as it does an integer.
        if not is_empty or (index.ndim == 0 and mode == "raise"):
            found = bounds.check(index, length, name, mode)  # Waits.
            settled = found if settled == "trusted" or found not in bounds.IN_RANGE else settled
    if 0 in lengths and not is_empty and settled != "fill":
        raise IndexError(f"cannot index axis {names[lengths.index(0)]}, which has size 0")
    return settled


def checked(x: mx.array, indices: Sequence[mx.array], spec: IndexSpec) -> IndexSpec:
    """`spec` with its mode settled."""
    if spec.mode in bounds.IN_RANGE and not spec.names:
        return spec
    mode = settle(indices, spec.lengths(x, indices), spec.names or range(spec.axis, x.ndim), spec.mode)  # Waits.
    is_hidden = mode == "fill" and (spec.is_hidden or spec.mode == "raise")
    return IndexSpec(spec.axis, mode, spec.along, spec.distinct, (), spec.onto_zeros, spec.is_local, is_hidden)


def are_distinct(indices: Sequence[mx.array]) -> bool:
    """True only if indices in mode "trusted" name no place twice. This never waits."""
    if len(indices) == 1:
        return facts.is_distinct(indices[0])
    entries = math.prod(common_shape([index.shape for index in indices]))
    return any(index.size == entries and facts.is_distinct(index) for index in indices)


class Access:
    """All that is known of an indexed access without the arrays' values. It decides the route."""

    def __init__(self, x: mx.array, indices: Sequence[mx.array], spec: IndexSpec, single: bool = False) -> None:
        self.spec = spec  # Its mode is settled.
        self.single = single  # For an update: one value serves all entries.
        self.shape, self.dtype, self.size, self.nbytes = x.shape, x.dtype, x.size, x.nbytes
        self.index_dtypes = [index.dtype for index in indices]
        self.lengths = spec.lengths(x, indices)
        self.selected_shape = spec.selected_shape(x, indices)
        self.selected = math.prod(self.selected_shape)
        behind = self.shape[spec.axis + len(indices) :]
        # The shape to which the index arrays broadcast.
        self.index_shape = self.selected_shape if spec.along else common_shape([index.shape for index in indices])
        self.is_broadcast = any(index.shape != self.index_shape for index in indices)
        if self.is_broadcast:  # An update has no result of that size to refuse, and would run for hours.
            check_size(self.index_shape, mx.uint8)
        # The array as (outer, length, inner), and the selection as (outer, entries, inner).
        self.outer, self.inner = math.prod(self.shape[: spec.axis]), math.prod(behind)
        self.length = math.prod(self.lengths)
        self.entries = self.index_shape[spec.axis] if spec.along else math.prod(self.index_shape)
        self.in_range = spec.mode in bounds.IN_RANGE
        self.on_cpu = backend() == "cpu"
        self.as_bits = float64.as_bits(x, self.selected)  # It has left the GPU for float64, and may go back.
        # The kernels hold a place on each of two axes in an int32.
        self.has_kernels = launch.enabled() and (len(indices) <= 2 or max(_even_cut(self.lengths)[1]) <= MAX_EXTENT)

    def with_flat_indices(self) -> "Access":
        """The same access by index arrays that have been spread and flattened."""
        indices = [mx.zeros((self.entries,), dtype) for dtype in self.index_dtypes]
        return Access(mx.zeros(self.shape, self.dtype), indices, self.spec, self.single)

    def onto_zeros(self) -> "Access":
        """The sum that is the gradient of this read."""
        other = copy(self)
        other.spec = self.spec._replace(onto_zeros=True)
        return other

    def spread(self, indices: Sequence[mx.array]) -> list[mx.array]:
        """The index arrays as plain ones of one shape. One computed from a traced value has no derivative."""
        return [mx.broadcast_to(mx.stop_gradient(index), self.index_shape) for index in indices]


def linear_positions(indices: Sequence[mx.array], lengths: Shape, mode: Mode) -> mx.array:
    """The row-major int64 position that each set of indices names, or -1 for one out of range."""
    positions, *others = (bounds.resolve(*pair, mode) for pair in zip(indices, lengths, strict=True))
    for other, length in zip(others, lengths[1:], strict=True):
        joined = positions * scalar(length, mx.int64) + other
        positions = mx.where(mx.logical_or(positions < 0, other < 0), -1, joined) if mode == "fill" else joined
    return positions


def _even_cut(lengths: Shape) -> tuple[int, Shape]:
    """Where to cut several axes into the most even halves, and the halves' lengths."""
    cuts = [(cut, (math.prod(lengths[:cut]), math.prod(lengths[cut:]))) for cut in range(1, len(lengths))]
    return min(cuts, key=lambda pair: max(pair[1]))


def kernel_dims(access: Access, indices: Sequence[mx.array]) -> KernelDims:
    """The access as the kernels see it. They take two index arrays at most, so more are joined."""
    lengths, mode = access.lengths, access.spec.mode
    if len(indices) > 2:
        cut, joined = _even_cut(lengths)
        halves = [linear_positions(indices[part], lengths[part], mode) for part in (slice(cut), slice(cut, None))]
        indices = [mx.where(half < 0, 2**62, half) for half in halves] if mode == "fill" else halves
        lengths, mode = joined, "fill"
    # Narrow index dtypes are rare, and each would compile the kernels anew.
    wide = [mx.broadcast_to(cast(i, mx.int32) if i.itemsize < 4 else i, access.index_shape) for i in indices]
    return KernelDims(wide, access.outer, lengths, access.entries, access.inner, mode, access.spec.along)
