"""NumPy's `pad`."""

from collections.abc import Callable
from functools import partial
from typing import Any, Final, Literal, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._api import creation, indexing, manipulation, statistics
from mlxidx._api.elementwise import arithmetic, comparison
from mlxidx._api.interchange import asarray
from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.axes import as_shape, single_axis
from mlxidx._base.convert import as_array
from mlxidx._base.device import check_size
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public

_Mode: TypeAlias = Literal[
    "constant", "empty", "edge", "wrap", "reflect", "symmetric", "linear_ramp", "maximum", "minimum", "mean"
]
# Takes an array, an axis, a width and the mode's option, and makes what comes before the array. It may have length 1.
_Border: TypeAlias = Callable[[Array, int, int, Any], Array]


def _first(x: Array, axis: int, count: int | None) -> Array:
    return x[(*[slice(None)] * axis, slice(count))]


def _constant(x: Array, axis: int, width: int, value: Any) -> Array:
    return asarray(value, dtype=x.dtype)


def _edge(x: Array, axis: int, width: int, _: None) -> Array:
    return _first(x, axis, 1)


def _wrap(x: Array, axis: int, width: int, _: None) -> Array:
    return indexing.take(x, creation.arange(-width, 0), axis=axis, mode="wrap")


def _mirror(repeats_edge: bool, x: Array, axis: int, width: int, reflect_type: str) -> Array:
    if reflect_type != "even":
        raise ValueError(f'reflect_type={reflect_type!r} is not supported; it must be "even"')
    period = max(2 * x.shape[axis] - (0 if repeats_edge else 2), 1)
    phase = creation.arange(-width, 0) % period
    return indexing.take(x, comparison.minimum(phase, period - repeats_edge - phase), axis=axis, mode="clip")


def _ramp(x: Array, axis: int, width: int, end: Any) -> Array:
    edge = _first(x, axis, 1).squeeze(axis)
    return creation.linspace(end, edge, width, endpoint=False, dtype=x.dtype, axis=axis)


def _statistic(function: Callable[..., Array], x: Array, axis: int, width: int, length: int | None) -> Array:
    if length is not None and length < 1:
        raise ValueError(f"stat_length must be at least 1, not {length}")
    return function(_first(x, axis, length), axis=axis, keepdims=True)


def _mean(x: Array, **options: Any) -> Array:
    if x.dtype in dtypes.INEXACT:
        return statistics.mean(x, **options)
    exact = statistics.mean(x.astype(mx.float64), **options)
    return (exact if x.dtype == mx.bool_ else arithmetic.round(exact)).astype(x.dtype)


# With the name and the default of each mode's option.
_MODES: Final[dict[str, tuple[_Border, str | None, Any]]] = {
    "constant": (_constant, "constant_values", 0),
    "empty": (_constant, None, 0),
    "edge": (_edge, None, None),
    "wrap": (_wrap, None, None),
    "reflect": (partial(_mirror, False), "reflect_type", "even"),
    "symmetric": (partial(_mirror, True), "reflect_type", "even"),
    "linear_ramp": (_ramp, "end_values", 0),
    "maximum": (partial(_statistic, statistics.max), "stat_length", None),
    "minimum": (partial(_statistic, statistics.min), "stat_length", None),
    "mean": (partial(_statistic, _mean), "stat_length", None),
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


def pad(array: Any, pad_width: Any, mode: _Mode = "constant", **kwargs: Any) -> Array:
    """`array` with a border along each axis. NumPy's "median", `reflect_type="odd"` and functions are not supported."""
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
        for is_after, (width, value) in enumerate(zip(pair, options, strict=True)):
            if width:
                # What comes after an array is what comes before its mirror image, mirrored.
                mirror = partial(manipulation.flip, axis=(axis,) if is_after else ())
                shape = (*x.shape[:axis], width, *x.shape[axis + 1 :])
                made = mirror(manipulation.broadcast_to(border(mirror(x), axis, width, value), shape))
                parts.insert(len(parts) if is_after else 0, made)
        x = manipulation.concat(parts, axis=axis)
    return x
