"""Values sorted into bins."""

from typing import Any, Literal

import mlx.core as mx
import numpy as np

from mlxidx._api.creation import linspace, zeros
from mlxidx._api.data_types import result_type
from mlxidx._api.elementwise.arithmetic import ceil, floor
from mlxidx._api.elementwise.comparison import isfinite
from mlxidx._api.indexing import take
from mlxidx._api.interchange import asarray
from mlxidx._api.searching import searchsorted, where
from mlxidx._api.set_routines import side_by_side
from mlxidx._api.value_checks import known, refuse_any
from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion
from mlxidx._base.axes import integers, is_several
from mlxidx._base.convert import common, to_numpy
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._indexing import facts
from mlxidx._mlx.compiling import fused
from mlxidx._ops.elementwise.comparison import nearest


def _real(a: Any) -> Array:
    x = asarray(a)
    if x.dtype in dtypes.COMPLEX:
        raise TypeError(f"only real numbers fall into bins, not {dtypes.name_of(x.dtype)}")
    # In bfloat16 a hundred edges would not be distinct.
    return asarray(x, dtype={mx.bool_: mx.uint8, mx.bfloat16: mx.float32}.get(x.dtype))


def _with_edges(a: Any, bins: Any) -> tuple[Array, Array]:
    x, edges = map(_real, side_by_side(a, bins))
    if edges.ndim != 1:
        raise ValueError(f"bins must have one axis, not shape {edges.shape}")
    return x, edges


def digitize(x: Any, bins: Any, right: bool = False) -> Array:
    """The number of the bin of each value; 0 is before the first edge. It waits for `bins`, to check them."""
    values, edges = _with_edges(x, bins)
    side: Literal["left", "right"] = "left" if right else "right"
    falls, rises = (edges[1:] < edges[:-1]).any(), (edges[1:] > edges[:-1]).any()
    refuse_any(falls & rises, ValueError("bins must be monotonically increasing or decreasing"))  # Waits.
    if known(falls) is False:
        return searchsorted(edges, values, side=side)
    places = searchsorted(where(falls, edges[::-1], edges), values, side=side)
    return where(falls, len(edges) - places, places)


@public
@complex128_by(np.positive)
def _as_integers(edges: ArrayLike) -> mx.array:
    return nearest(edges, mx.int64)


def _even_edges(x: Array, bins: Any, limits: Any) -> Array:
    """The edges for a number of bins, in float64 for integers."""
    if isinstance(bins, str):
        bins = len(np.histogram_bin_edges(to_numpy(x, "choosing the bins"), bins, limits)) - 1  # Waits.
    (count,) = integers(bins)
    if count < 1:
        raise ValueError(f"bins must be at least 1, not {count}")
    dtype = x.dtype if x.dtype in dtypes.INEXACT else mx.float64
    if limits is None and x.size:
        first, last = (asarray(end, dtype=dtype) for end in (x.min(), x.max()))
    else:
        first, last = (asarray(end, dtype=mx.float64) for end in ((0, 1) if limits is None else limits))
    is_bad = ~(isfinite(first) & isfinite(last) & (first <= last))
    refuse_any(is_bad, ValueError("the range of a histogram must be finite, and ascending"))  # Waits.
    margin = asarray(first == last, dtype=first.dtype) / 2
    edges = linspace(first - margin, last + margin, count + 1, dtype=dtype)
    refuse_any(edges[:-1] >= edges[1:], ValueError(f"too many bins: the range has no {count} of a finite size"))
    return edges


@fused
def _guess(x: mx.array, first: mx.array, scale: mx.array, last_bin: mx.array) -> mx.array:
    position = (x.astype(first.dtype) - first) * scale + 0.5
    return mx.where(position > 1, mx.minimum(position, last_bin), 1).astype(mx.int32)


@public
@complex128_by(np.positive)
def _nearest_edges(x: ArrayLike, first: float, width: float, count: int) -> mx.array:
    numbers = common(first, 1 / width, count - 1, dtype=mx.float64 if x.dtype == mx.float64 else mx.float32)
    return facts.note(_guess(mx.stop_gradient(x), *numbers), 1, count - 1)


def _search_even(x: Array, starts: Array, edges: Array) -> Array | None:
    """A search in even bins by arithmetic. None if that could be half a bin off, or a trace hides the edges."""
    count, ends = len(starts), known(edges[:: len(starts)])
    if count == 1 or ends is None or x.dtype == mx.float16:
        return None
    width, reach = (ends[1] - ends[0]) / count, max(map(abs, ends))
    if not 1e-30 < reach / 2**19 < width < 1e30:
        return None
    # The nearest inner edge is sure to be one of the two of the right bin.
    near = _nearest_edges(x, ends[0], width, count)
    return near - (x < take(starts, near, mode="clip"))


def _places(x: Array, edges: Array, is_even: bool, may_miss: bool) -> Array:
    """The bin of each value, or the number of bins if it is in none."""
    if len(edges) < 2:
        return zeros(x.shape, dtype=mx.int64)
    starts, end = edges[:-1], edges[-1]
    # Whole edges keep the search on the GPU.
    if x.dtype in dtypes.INTEGRAL - {mx.uint64} and edges.dtype == mx.float64:
        starts, end = _as_integers(ceil(starts)), _as_integers(floor(end))
    places = _search_even(x, starts, edges) if is_even else None
    if places is None:
        places = searchsorted(starts[1:], x, side="right")
    return where((x >= starts[0]) & (x <= end), places, len(starts)) if may_miss else places


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, Array]:
    """The count, or sum of `weights`, in each bin, and the edges. It waits for the edges, to check them."""
    if weights is not None and isinstance(bins, str):
        raise TypeError(f"bins={bins!r} cannot choose the number of bins for weighted data")
    if has_edges := is_several(bins) and not isinstance(bins, str):
        x, edges = _with_edges(a, bins)
        refuse_any(edges[:-1] > edges[1:], ValueError("bins must increase monotonically"))  # Waits.
    else:
        edges = _even_edges(x := _real(a), bins, range)
    amounts = asarray(1, dtype=mx.int32 if x.size < 2**31 else mx.int64) if weights is None else asarray(weights)
    if weights is not None and amounts.shape != x.shape:
        raise ValueError(f"weights must have the shape {x.shape} of the array, not {amounts.shape}")
    count, places = max(len(edges) - 1, 0), _places(x, edges, not has_edges, has_edges or range is not None)
    sums = zeros(count + 1, dtype=mx.float32 if amounts.dtype in (mx.float16, mx.bfloat16) else amounts.dtype)
    hist = asarray(
        sums.at[places].add(amounts, mode="clip")[:count],
        dtype=mx.int64 if weights is None else amounts.dtype,
        copy=True,
    )
    if density:
        dtype = result_type(hist, dtypes.default_float())
        hist = asarray(hist, dtype=dtype) / asarray(edges[1:] - edges[:-1], dtype=dtype) / hist.sum()
    return hist, edges if has_edges else asarray(edges, dtype=promotion.floating(x.dtype))
