"""Where index arrays apply to an array, and the check of their values."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._base.convert import cast
from mlxidx._base.tracing import can_read
from mlxidx._indexing import bounds
from mlxidx._indexing.bounds import Mode
from mlxidx._kernels.geometry import Geometry
from mlxidx._kernels.launch import ALARM


class Site(NamedTuple):
    """Index arrays of one shape apply to neighbouring axes, and their shape takes those axes' place."""

    axis: int  # The first of those axes.
    mode: Mode
    along: bool = False  # One index array, with the shape of the whole selection, as in `take_along_axis`.
    distinct: bool = False  # No place is known to be named twice.
    names: tuple[int, ...] = ()  # The axes' numbers in error messages, if they differ.

    def lengths(self, x: mx.array, indices: Sequence[mx.array]) -> Shape:
        """The lengths of the indexed axes."""
        return x.shape[self.axis : self.axis + len(indices)]

    def selected_shape(self, x: mx.array, indices: Sequence[mx.array]) -> Shape:
        """The shape of what the indices select."""
        if self.along:
            return indices[0].shape
        return (*x.shape[: self.axis], *indices[0].shape, *x.shape[self.axis + len(indices) :])

    @property
    def unchecked(self) -> "Site":
        """This site for further uses of indices that have been checked once."""
        return self._replace(mode="fill") if self.mode == "raise" else self


def linear_positions(indices: Sequence[mx.array], lengths: Shape, mode: Mode) -> mx.array:
    """The row-major int64 position that each set of indices names, or -1 for one out of range."""
    positions, *others = (bounds.resolve(*pair, mode) for pair in zip(indices, lengths, strict=True))
    for other, length in zip(others, lengths[1:], strict=True):
        joined = positions * length + other
        positions = mx.where((positions < 0) | (other < 0), -1, joined) if mode in ("raise", "fill") else joined
    return positions


def geometry(x: mx.array, indices: Sequence[mx.array], site: Site) -> Geometry:
    """The site as the kernels see it. They take two index arrays at most, so more are joined."""
    lengths, mode = site.lengths(x, indices), site.mode
    outer, inner = math.prod(x.shape[: site.axis]), math.prod(x.shape[site.axis + len(indices) :])
    entries = indices[0].shape[site.axis] if site.along else indices[0].size
    if len(indices) > 2:
        # The most even split, so that each half fits an axis.
        cut = min(range(1, len(indices)), key=lambda n: max(math.prod(lengths[:n]), math.prod(lengths[n:])))
        halves = [linear_positions(indices[part], lengths[part], mode) for part in (slice(cut), slice(cut, None))]
        indices = [mx.where(half < 0, 2**62, half) for half in halves]
        lengths, mode = (math.prod(lengths[:cut]), math.prod(lengths[cut:])), "fill"
    # Narrow index dtypes are rare, and each would compile the kernels anew.
    wide = [cast(index, mx.int32) if index.itemsize < 4 else index for index in indices]
    return Geometry(wide, outer, lengths, entries, inner, mode, site.along)


def _check(x: mx.array, indices: Sequence[mx.array], site: Site) -> list[int] | None:
    names = site.names or range(site.axis, site.axis + len(indices))
    return bounds.check(indices, site.lengths(x, indices), names)  # Waits.


def settled(x: mx.array, indices: Sequence[mx.array], site: Site) -> Site:
    """Check the indices now if the mode asks for it, and give the site that needs no further check."""
    if indices[0].size == 0:
        return site.unchecked
    least = _check(x, indices, site) if site.mode == "raise" else None  # Waits.
    if least is not None:
        return site._replace(mode="trusted" if min(least) >= 0 else "wrap")
    if site.mode != "fill" and 0 in site.lengths(x, indices):
        raise IndexError(f"cannot index an axis of size 0; the array's shape is {x.shape}")
    return site.unchecked


def run_checked(
    x: mx.array,
    indices: Sequence[mx.array],
    site: Site,
    by_kernel: bool,
    run: Callable[[list[mx.array], Site], Sequence[mx.array]],
) -> mx.array:
    """Call `run`, and raise for a bad index if the mode asks for it. Neither array may be empty.

    Many indices are checked by the kernel as it reads them: in mode "raise" `run` also returns its alarm.
    """
    if not by_kernel or indices[0].size <= bounds.FEW:
        site = settled(x, indices, site)
    # An index computed from a traced value, such as argsort(x), has no derivative.
    result, *alarm = run([mx.stop_gradient(index) for index in indices], site)
    if site.mode == "raise" and not (can_read(*alarm) and alarm[0].item() != ALARM):  # Waits.
        _check(x, indices, site)
    return result
