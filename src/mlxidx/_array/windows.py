"""Slices whose ends are traced, as in `x[i : i + 3]`. Each is a view of a fixed length at an offset on the device."""

import operator
from typing import Any, Final, NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._array.layout import Layout, Term
from mlxidx._array.steps import Kind
from mlxidx._base import dtypes
from mlxidx._base.axes import Shape
from mlxidx._base.checks import verify
from mlxidx._base.convert import as_array, cast
from mlxidx._base.linear_forms import difference
from mlxidx._indexing import bounds, facts
from mlxidx._indexing.key import axes_taken, read_entries
from mlxidx._indexing.primitives import gather
from mlxidx._indexing.spec import IndexSpec
from mlxidx._mlx.tracing import can_read


class Window(NamedTuple):
    """`length` entries along `axis`, from the place `first`."""

    axis: int
    first: mx.array
    length: int
    step: int


def _cut(x: mx.array, window: Window) -> mx.array:
    axis, first, length, step = window
    return gather(x, [first + mx.arange(0, length * step, step, dtype=mx.int64)], IndexSpec(axis, "clip"))


def _locate(layout: Layout, window: Window) -> Layout:
    axis, shape, strides = window.axis, list(layout.shape), list(layout.strides)
    term = Term(window.first, shape[axis], strides[axis])
    shape[axis], strides[axis] = window.length, strides[axis] * window.step
    return layout._replace(shape=tuple(shape), strides=tuple(strides), terms=(*layout.terms, term))


WINDOW: Final = Kind(_cut, _locate)


def _is_hidden(end: Any) -> bool:
    return isinstance(end, mx.array) and not end.ndim and end.dtype in dtypes.INTEGRAL and not can_read(end)  # Waits.


def _window(entry: slice, axis: int, size: int) -> Window:
    if (span := difference(entry.stop, entry.start)) is None:
        raise ValueError(
            "the length of a slice needs the values of its ends, which are unknown under compile and vmap; compute "
            "both from the same array, as in x[i : i + 3], or use a mask"
        )
    step = 1 if entry.step is None else operator.index(entry.step)
    length = len(range(0, span, step))

    def judge(starts: NDArray[Any], stops: NDArray[Any]) -> None:
        first, end = (np.where(ends < 0, ends + size, ends) for ends in np.broadcast_arrays(starts, stops))
        last = first + (length - 1) * step
        is_right = end - first == span
        if length:
            is_right &= (np.minimum(first, last) >= 0) & (np.maximum(first, last) < size)
        if not is_right.all():
            start, stop = (ends.flat[is_right.argmin()] for ends in np.broadcast_arrays(starts, stops))
            raise IndexError(
                f"the slice {start}:{stop} does not select {length} entries of axis {axis} with size {size}; "
                "under compile and vmap its length cannot change"
            )

    start, stop = (as_array(end) for end in (entry.start, entry.stop))
    ranges = [facts.known_range(end) if isinstance(end, mx.array) else None for end in (entry.start, entry.stop)]
    if step < 0 or not all(known and known[0] >= 0 and known[1] <= size for known in ranges):
        # From 2**63 an unsigned end would turn negative.
        verify(judge, *(cast(mx.minimum(x, 2**62) if x.dtype == mx.uint64 else x, mx.int64) for x in (start, stop)))
    first = bounds.resolve(mx.stop_gradient(start), max(size, 1), "clamp")
    return Window(axis, first, length, step if length > 1 else 1)


def split(key: Any, shape: Shape) -> tuple[list[Window], tuple[Any, ...]]:
    """The windows for the slices of `key` with traced ends, and the key that is left to apply after them."""
    given = key if isinstance(key, tuple) else (key,)
    hidden = [isinstance(entry, slice) and (_is_hidden(entry.start) or _is_hidden(entry.stop)) for entry in given]
    if not any(hidden):
        return [], given
    entries = read_entries(given)
    spare = len(shape) - sum(map(axes_taken, entries))
    windows, axis = [], 0
    for entry, is_hidden in zip(entries, hidden, strict=True):
        if is_hidden and axis < len(shape):
            windows.append(_window(entry, axis, shape[axis]))  # type: ignore[arg-type]
        axis += max(spare, 0) if entry is ... else axes_taken(entry)
    return windows, tuple(slice(None) if is_hidden else entry for entry, is_hidden in zip(given, hidden, strict=True))
