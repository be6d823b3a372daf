"""Overlapping windows, on which xarray's `rolling` rests."""

from collections.abc import Sequence
from typing import Final

import mlx.core as mx
import numpy as np

from mlxidx._array import strided
from mlxidx._array.array import view_of
from mlxidx._array.layout import Layout, of_root
from mlxidx._array.steps import Kind
from mlxidx._base.axes import as_shape, integers, single_axis
from mlxidx._base.device import check_size
from mlxidx._boundary.markers import Viewed
from mlxidx._boundary.public import complex128_by, public
from mlxidx._mlx.tracing import may_be_traced

__all__ = ["sliding_window_view"]


def _with_windows(layout: Layout, windows: Sequence[tuple[int, int]]) -> Layout:
    shape, strides = list(layout.shape), list(layout.strides)
    for axis, length in windows:
        if length > shape[axis]:
            raise ValueError(f"a window of {length} does not fit axis {axis}, whose length is {shape[axis]}")
        shape[axis] -= length - 1
        shape.append(length)
        strides.append(strides[axis])
    return layout._replace(shape=as_shape(shape), strides=tuple(strides), writeable=False)


def _cut_windows(x: mx.array, windows: Sequence[tuple[int, int]]) -> mx.array:
    layout = _with_windows(of_root(x), windows)
    check_size(layout.shape, x.dtype)
    if not layout.nbytes:
        return mx.zeros(layout.shape, x.dtype)
    if may_be_traced(x):
        return strided.cut(x, layout)
    return mx.as_strided(x, layout.shape, [stride // x.itemsize for stride in layout.strides])


# The argument holds an axis and a length for each window.
_WINDOWS: Final = Kind(_cut_windows, _with_windows)


@public
@complex128_by(np.lib.stride_tricks.sliding_window_view)
def sliding_window_view(
    x: Viewed, window_shape: int | tuple[int, ...], axis: int | tuple[int, ...] | None = None
) -> mx.array:
    """A read-only view of every window along `axis`, by default all axes. The axes of the window come last."""
    lengths = as_shape(window_shape)
    axes = range(x.ndim) if axis is None else [single_axis(each, x.ndim) for each in integers(axis)]
    if len(lengths) != len(axes):
        raise ValueError(f"window_shape {lengths} needs one length for each of {len(axes)} axes")
    return view_of(x, _WINDOWS, tuple(zip(axes, lengths, strict=True)))
