"""Medians and quantiles. They sort, which on the CPU is faster than a partition at two places."""

import math
from collections.abc import Callable
from typing import Any, Final, Literal, TypeAlias, get_args

import mlx.core as mx

from mlxidx._api import manipulation
from mlxidx._api.averages import spread_weights
from mlxidx._api.creation import empty, full
from mlxidx._api.data_types import result_type
from mlxidx._api.elementwise.arithmetic import ceil, floor, round
from mlxidx._api.elementwise.comparison import clip, isnan
from mlxidx._api.indexing import take_along_axis
from mlxidx._api.interchange import asarray
from mlxidx._api.options import read_for, stored
from mlxidx._api.searching import where
from mlxidx._api.sorting import argsort, sort
from mlxidx._api.value_checks import refuse_any
from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion
from mlxidx._base.axes import Shape, many_axes
from mlxidx._base.dtypes import DType

Method: TypeAlias = Literal[
    "linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf", "averaged_inverted_cdf", "closest_observation",
    "interpolated_inverted_cdf", "hazen", "weibull", "median_unbiased", "normal_unbiased",
]  # fmt: skip


def _plotting(alpha: float, beta: float) -> Callable[[Any, Array], Array]:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


# Where quantile `q` stands among `n` sorted values, counted from 0. The methods are Hyndman and Fan's, and four more.
_BETWEEN_VALUES: Final[dict[str, Callable[[Any, Array], Array]]] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (floor((n - 1) * q) + ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: (ceil(n * q) + floor(n * q) - 1) / 2,
    "interpolated_inverted_cdf": _plotting(0, 1),
    "hazen": _plotting(1 / 2, 1 / 2),
    "weibull": _plotting(0, 0),
    "median_unbiased": _plotting(1 / 3, 1 / 3),
    "normal_unbiased": _plotting(3 / 8, 3 / 8),
}
_AT_A_VALUE: Final[dict[str, Callable[[Any, Array], Array]]] = {
    "lower": lambda n, q: floor((n - 1) * q),
    "higher": lambda n, q: ceil((n - 1) * q),
    "nearest": lambda n, q: round((n - 1) * q),
    "inverted_cdf": lambda n, q: ceil(n * q) - 1,
    "closest_observation": lambda n, q: round(n * q) - 1,
}


def _rows(x: Array, axis: Any, keepdims: bool) -> tuple[Array, Shape]:
    """A matrix with a row for each result of the reduction, and the shape of those results."""
    axes = many_axes(axis, x.ndim)
    shape = tuple(1 if place in axes else n for place, n in enumerate(x.shape) if keepdims or place not in axes)
    moved = manipulation.moveaxis(x, axes, tuple(range(-len(axes), 0)))
    return manipulation.reshape(moved, (math.prod(shape), math.prod(x.shape[place] for place in axes))), shape


def _counts(rows: Array, skips_nan: bool) -> Any:
    """How many values of each row count: a column, or one Python integer for all."""
    return (rows == rows).sum(1, keepdims=True) if skips_nan and rows.dtype in dtypes.INEXACT else rows.shape[1]


def _picked(ordered: Array, places: Array, skips_nan: bool) -> Array:
    """The values of sorted rows at `places`, which are one row for all, or one for each."""
    picked, last = take_along_axis(ordered, places, mode="clip"), ordered[:, -1:]
    # NaN comes last, and a row without numbers has it in every place.
    return picked if skips_nan or ordered.dtype not in dtypes.INEXACT else where(isnan(last), last, picked)


def _median(a: Any, axis: Any, keepdims: bool, skips_nan: bool) -> Array:
    rows, shape = _rows(asarray(a), axis, keepdims)
    if not rows.size:
        return full(shape, math.nan, dtype=promotion.floating(rows.dtype))[()]
    count = _counts(rows, skips_nan)
    middle = _picked(sort(rows), (count - asarray([[1, 0]])) // 2, skips_nan)
    # The sum of a value and itself could overflow.
    return manipulation.reshape(where(middle[:, 0] == middle[:, 1], middle[:, :1].mean(1), middle.mean(1)), shape)[()]


def median(a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False) -> Array:
    """The middle value, or the mean of the middle two. `a` is never overwritten."""
    return stored(_median(read_for(a, None, out), axis, keepdims, skips_nan=False), out)


def nanmedian(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The median of the elements that are not NaN."""
    return stored(_median(read_for(a, None, out), axis, keepdims, skips_nan=True), out)


def _fractions(q: Any, whole: int) -> Array:
    """`q / whole`, checked. It is float64 unless `q` is an array of less, for a rounded rank would be another rank."""
    is_single = hasattr(q, "dtype") and asarray(q).dtype in dtypes.REAL_FLOATING - {mx.float64}
    given = asarray(q, dtype=mx.float32 if is_single else mx.float64)
    if given.ndim > 2:
        raise ValueError(f"q must have at most two axes, not shape {given.shape}")
    name = "Quantiles" if whole == 1 else "Percentiles"
    refuse_any(~((given >= 0) & (given <= whole)), ValueError(f"{name} must be in the range [0, {whole}]"))  # Waits.
    return given / whole


def _interpolated(rows: Array, positions: Array, dtype: DType, skips_nan: bool) -> Array:
    below, count = floor(positions), positions.shape[1]
    places = asarray(manipulation.concat([below, ceil(positions)], axis=1), dtype=mx.int64)
    wide = promotion.accumulating(dtype)
    ends, share = asarray(_picked(sort(rows), places, skips_nan), dtype=wide), asarray(positions - below, dtype=wide)
    low, high = ends[:, :count], ends[:, count:]
    # From the nearer end, so that neither is overshot.
    return asarray(where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share)), dtype=dtype)


def _weights_by_row(weights: Any, shape: Shape, axis: Any) -> Array:
    given = asarray(weights, dtype=mx.float64)  # A running sum in float32 stops growing at 2**24 times a weight.
    spread = spread_weights(given, shape, None if axis is None else many_axes(axis, len(shape)))
    rows = _rows(manipulation.broadcast_to(spread, shape), axis, keepdims=False)[0]
    is_bad = ~((given >= 0) & (given < math.inf)).all() | (rows.sum(1) == 0).any()
    refuse_any(is_bad, ValueError("weights must be finite, not negative, and not all zero"))  # Waits.
    return rows


def _weighted(rows: Array, weights: Array, levels: Array, skips_nan: bool) -> Array:
    """The first value of some weight at which the share of the weight so far reaches each level."""
    order = argsort(rows)
    running = take_along_axis(where(isnan(rows), 0, weights) if skips_nan else weights, order).cumsum(1)
    shares = asarray(running / running[:, -1:], dtype=levels.dtype)[:, None]
    is_short = (shares < levels[..., None]) | (shares == 0)
    return _picked(take_along_axis(rows, order), is_short.sum(2), skips_nan)


def _quantile(
    a: Any, q: Any, whole: int, axis: Any, method: Method, keepdims: bool, weights: Any, skips_nan: bool
) -> Array:
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {', '.join(map(repr, get_args(Method)))}, not {method!r}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"only the method 'inverted_cdf' takes weights, not {method!r}")
    rows, shape = _rows(x := asarray(a), axis, keepdims)
    if rows.dtype in dtypes.COMPLEX:
        raise TypeError(f"quantiles need real numbers, not {dtypes.name_of(rows.dtype)}")
    fractions, kind = _fractions(q, whole), q if isinstance(q, (int, float)) else asarray(q)
    if method == "linear" and whole == 1 and result_type(kind) not in dtypes.INEXACT:
        method = "lower"  # The quantiles 0 and 1 keep an integer dtype, as in NumPy.
    dtype = rows.dtype if method in _AT_A_VALUE else result_type(promotion.floating(rows.dtype), kind)
    if not rows.shape[1]:
        if not skips_nan:
            raise IndexError(f"axis {axis} has no element, and so no quantile")
        return full(fractions.shape + shape, math.nan, dtype=promotion.floating(dtype))[()]
    if not (rows.size and fractions.size):
        return empty(fractions.shape + shape, dtype=dtype)
    levels = manipulation.reshape(fractions, (1, -1))
    if weights is not None:
        found = _weighted(rows, _weights_by_row(weights, x.shape, axis), levels, skips_nan)
    else:
        count = _counts(rows, skips_nan)
        positions = clip((_AT_A_VALUE | _BETWEEN_VALUES)[method](count, levels), 0, count - 1)
        if method in _AT_A_VALUE:
            found = _picked(sort(rows), asarray(positions, dtype=mx.int64), skips_nan)
        else:
            found = _interpolated(rows, positions, dtype, skips_nan)
    return manipulation.reshape(found.T, fractions.shape + shape)[()]


def quantile(
    a: Any, q: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, method: Method = "linear",
    keepdims: bool = False, *, weights: Any = None,
) -> Array:  # fmt: skip
    """The values below which the fractions `q` of the elements lie. The axes of `q` come first."""
    return stored(_quantile(read_for(a, None, out), q, 1, axis, method, keepdims, weights, skips_nan=False), out)


def nanquantile(
    a: Any, q: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, method: Method = "linear",
    keepdims: bool = False, *, weights: Any = None,
) -> Array:  # fmt: skip
    """`quantile` of the elements that are not NaN."""
    return stored(_quantile(read_for(a, None, out), q, 1, axis, method, keepdims, weights, skips_nan=True), out)


def percentile(
    a: Any, q: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, method: Method = "linear",
    keepdims: bool = False, *, weights: Any = None,
) -> Array:  # fmt: skip
    """`quantile` with `q` from 0 to 100."""
    return stored(_quantile(read_for(a, None, out), q, 100, axis, method, keepdims, weights, skips_nan=False), out)


def nanpercentile(
    a: Any, q: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, method: Method = "linear",
    keepdims: bool = False, *, weights: Any = None,
) -> Array:  # fmt: skip
    """`percentile` of the elements that are not NaN."""
    return stored(_quantile(read_for(a, None, out), q, 100, axis, method, keepdims, weights, skips_nan=True), out)
