"""NumPy's `pad`."""

from collections.abc import Callable
from functools import partial
from typing import Any, Final, Literal, NamedTuple, TypeAlias

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._api import creation, indexing, manipulation, quantiles, searching, statistics
from mlxidx._api.elementwise import arithmetic
from mlxidx._api.interchange import asarray
from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.axes import as_shape, single_axis
from mlxidx._base.convert import as_array
from mlxidx._base.device import check_size
from mlxidx._boundary.any_size import reads_sizes
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public

_Mode: TypeAlias = Literal[
    "constant", "empty", "edge", "wrap", "reflect", "symmetric", "linear_ramp", "maximum", "minimum", "mean", "median"
]


class _Side(NamedTuple):
    """One end of an axis of `x`, which is to gain `width` entries."""

    x: Array
    axis: int
    width: int
    is_after: bool

    def nearest(self, count: int | None) -> Array:
        span = slice(count and -count, None) if self.is_after else slice(count)
        return self.x[(*[slice(None)] * self.axis, span)]

    def positions(self) -> NDArray[np.int64]:
        start = self.x.shape[self.axis] if self.is_after else -self.width
        return np.arange(start, start + self.width)


def _constant(side: _Side, value: Any) -> Array:
    return asarray(value, dtype=side.x.dtype)


def _edge(side: _Side, _: None) -> Array:
    return side.nearest(1)


def _wrap(side: _Side, _: None) -> Array:
    return indexing.take(side.x, side.positions(), side.axis, mode="wrap")


def _mirror(repeats_edge: bool, side: _Side, reflect_type: str) -> Array:
    if reflect_type not in ("even", "odd"):
        raise ValueError(f'reflect_type must be "even" or "odd", not {reflect_type!r}')
    x, axis, length = side.x, side.axis, side.x.shape[side.axis]
    period = max(2 * length - (0 if repeats_edge else 2), 1)
    rounds, phase = divmod(side.positions(), period)
    mirrored = indexing.take(x, np.minimum(phase, period - repeats_edge - phase), axis, mode="clip")
    if reflect_type == "even":
        return mirrored
    # An odd reflection turns about the edge, so each period ends higher than it began.
    first, last = (side._replace(is_after=is_after).nearest(1) for is_after in (False, True))
    rounds, phase = (column.reshape(-1, *[1] * (x.ndim - 1 - axis)) for column in (rounds, phase))
    rise = asarray(2 * rounds).astype(x.dtype) * (last - first)
    return searching.where(phase < length, mirrored, 2 * last - mirrored) + rise


def _ramp(side: _Side, end: Any) -> Array:
    edge = side.nearest(1).squeeze(side.axis)
    inward = creation.linspace(end, edge, side.width, endpoint=False, dtype=edge.dtype, axis=side.axis)
    return manipulation.flip(inward, side.axis) if side.is_after else inward


def _statistic(function: Callable[..., Array], side: _Side, length: int | None) -> Array:
    if length is not None and length < 1:
        raise ValueError(f"stat_length must be at least 1, not {length}")
    return function(side.nearest(length), axis=side.axis, keepdims=True)


def _average(function: Callable[..., Array], x: Array, **options: Any) -> Array:
    if x.dtype in dtypes.INEXACT:
        return function(x, **options)
    exact = function(x.astype(mx.float64), **options)
    return (exact if x.dtype == mx.bool_ else arithmetic.round(exact)).astype(x.dtype)


# What makes a border, or something that broadcasts to it, and the name and default of the mode's option.
_MODES: Final[dict[str, tuple[Callable[[_Side, Any], Array], str | None, Any]]] = {
    "constant": (_constant, "constant_values", 0),
    "empty": (_constant, None, 0),
    "edge": (_edge, None, None),
    "wrap": (_wrap, None, None),
    "reflect": (partial(_mirror, False), "reflect_type", "even"),
    "symmetric": (partial(_mirror, True), "reflect_type", "even"),
    "linear_ramp": (_ramp, "end_values", 0),
    "maximum": (partial(_statistic, statistics.max), "stat_length", None),
    "minimum": (partial(_statistic, statistics.min), "stat_length", None),
    "mean": (partial(_statistic, partial(_average, statistics.mean)), "stat_length", None),
    "median": (partial(_statistic, partial(_average, quantiles.median)), "stat_length", None),
}


def _pairs(value: Any, ndim: int, name: str) -> Any:
    """One value, a pair, or a pair for each axis, as a pair for each axis."""
    try:
        if isinstance(value, mx.array):  # It may be traced.
            return manipulation.broadcast_to(value, (ndim, 2))
        return np.broadcast_to(np.asarray(value, object), (ndim, 2)).tolist()
    except ValueError:
        raise ValueError(f"{name} must be one value, a pair, or {ndim} pairs, not {value!r}") from None


def _widths(pad_width: Any, ndim: int) -> list[tuple[int, ...]]:
    if isinstance(pad_width, dict):
        by_axis = {single_axis(axis, ndim): _pairs(width, 1, "pad_width")[0] for axis, width in pad_width.items()}
        pad_width = [by_axis.get(axis, (0, 0)) for axis in range(ndim)]
    return [as_shape(pair) for pair in _pairs(pad_width, ndim, "pad_width")]


@public
@complex128_by(lambda x, widths, value: np.pad(x, widths, constant_values=value))
def _pad_with_number(x: ArrayLike, widths: tuple[tuple[int, ...], ...], value: complex) -> mx.array:
    pairs = [(before, after) for before, after in widths]
    check_size(as_shape([length + sum(pair) for length, pair in zip(x.shape, pairs, strict=True)]), x.dtype)
    return mx.pad(x, pairs, constant_values=as_array(value, x.dtype))


@reads_sizes
def pad(array: Any, pad_width: Any, mode: _Mode = "constant", **kwargs: Any) -> Array:
    """`array` with a border along each axis. A function as `mode` is not supported."""
    if mode not in _MODES:
        raise ValueError(f"mode {mode!r} is not supported; the modes are {', '.join(_MODES)}")
    border, name, default = _MODES[mode]
    if unknown := kwargs.keys() - {name}:
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {', '.join(sorted(unknown))}")
    x, option = asarray(array, copy=True), kwargs.get(name or "", default)
    widths = _widths(pad_width, x.ndim)
    if border is _constant and isinstance(option, (int, float, complex)) and x.ndim:
        return _pad_with_number(x, tuple(widths), option)
    for axis, (pair, options) in enumerate(zip(widths, _pairs(option, x.ndim, name or mode), strict=True)):
        if any(pair) and x.shape[axis] == 0 and border is not _constant:
            raise ValueError(f"mode {mode!r} cannot extend axis {axis}, which is empty")
        parts = [x]
        for is_after, width, value in zip((False, True), pair, options, strict=True):
            if width:
                shape = (*x.shape[:axis], width, *x.shape[axis + 1 :])
                made = manipulation.broadcast_to(border(_Side(x, axis, width, is_after), value), shape)
                parts.insert(len(parts) if is_after else 0, made)
        x = manipulation.concat(parts, axis=axis)
    return x
