"""Functions that are known by their samples: slopes, and values in between."""

from collections.abc import Sequence
from typing import Any

import mlx.core as mx

from mlxidx._api.elementwise.arithmetic import remainder
from mlxidx._api.elementwise.comparison import greater, less
from mlxidx._api.indexing import take
from mlxidx._api.searching import searchsorted
from mlxidx._api.sorting import argsort
from mlxidx._base import dtypes, promotion
from mlxidx._base.axes import many_axes
from mlxidx._base.convert import as_array, cast, common
from mlxidx._boundary.markers import ArrayLike, Operand
from mlxidx._boundary.public import public
from mlxidx._indexing.rows import per_row
from mlxidx._mlx.objects import unwrap
from mlxidx._ops.elementwise.mixed import at_least_default, difference, whole_or
from mlxidx._ops.reductions.moments import real_dtype
from mlxidx._ops.reductions.summation import part


def _steps(x: mx.array, dtype: mx.Dtype, axis: int = 0, lag: int = 1) -> mx.array:
    return difference(part(x, axis, lag, None), part(x, axis, 0, -lag), dtype)


def _slopes(f: mx.array, axis: int, spacing: Operand, edge_order: int, dtype: mx.Dtype) -> mx.array:
    """The derivative along `axis`, from the parabola through each three neighbours."""
    length, real = f.shape[axis], real_dtype(dtype)
    if length <= edge_order:
        raise ValueError(f"edge_order {edge_order} needs {edge_order + 1} samples, but axis {axis} has {length}")
    if isinstance(spacing, mx.array) and spacing.ndim:
        if spacing.shape != (length,):
            raise ValueError(f"the spacing of axis {axis} is a scalar or has shape ({length},), not {spacing.shape}")
        # float64 coordinates are subtracted before they are rounded.
        precise = mx.float64 if spacing.dtype == mx.float64 else real
        widths = per_row(cast(_steps(whole_or(spacing, precise), precise), real), f.ndim - axis)
        chords, left, right = _steps(f, dtype, axis) / widths, widths[:-1], widths[1:]
        head, tail = part(chords, axis, 0, 1), part(chords, axis, -1, None)
        inner = (part(chords, axis, 0, -1) * right + part(chords, axis, 1, None) * left) / (left + right)
        # Between even coordinates NumPy leaves out the middle sample, so a gap there does no harm.
        is_gap = (inner != inner) & mx.all(left == right)
        inner = mx.where(is_gap, _steps(f, dtype, axis, lag=2) / (left + right), inner)
    else:
        width = as_array(spacing, real)
        head, tail = (_steps(part(f, axis, *ends), dtype, axis) / width for ends in ((0, 2), (-2, None)))
        inner = _steps(f, dtype, axis, lag=2) / (2 * width)
    if edge_order == 2:  # A parabola's chord has the mean of the slopes at its ends.
        head, tail = 2 * head - part(inner, axis, 0, 1), 2 * tail - part(inner, axis, -1, None)
    return mx.concatenate([head, inner, tail], axis)


@public
def gradient(f: ArrayLike, *varargs: Operand, axis: int | Sequence[int] | None = None, edge_order: int = 1) -> Any:
    """Central differences along each axis, for a spacing or coordinates. One axis gives an array, more a tuple."""
    axes = many_axes(axis, f.ndim)
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order}")
    if f.dtype == mx.bool_ or promotion.result_dtype(0.0, *varargs) in dtypes.COMPLEX:
        raise TypeError("gradient needs numbers that are not bools, and real spacings")
    spacings = varargs or (1,)
    if len(spacings) == 1 and not getattr(spacings[0], "ndim", 0):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"got {len(varargs)} spacings for {len(axes)} axes")
    dtype = promotion.floating(f.dtype)
    wide = dtypes.native(promotion.accumulating(dtype))
    results = tuple(cast(_slopes(f, *pair, edge_order, wide), dtype) for pair in zip(axes, spacings, strict=True))
    return results[0] if len(results) == 1 else results


def _one_period(knots: mx.array, values: mx.array, period: float) -> tuple[mx.array, mx.array]:
    """The samples within [0, period), in order, and one more on each side."""
    knots = remainder(knots, period)
    order = argsort(knots)
    knots, values = take(knots, order), take(values, order)
    around = mx.concatenate([knots[-1:] - period, knots, knots[:1] + period])
    return around, mx.concatenate([values[-1:], values, values[:1]])


@public
def interp(
    x: Operand,
    xp: ArrayLike,
    fp: ArrayLike,
    left: Operand | None = None,
    right: Operand | None = None,
    period: float | None = None,
) -> mx.array:
    """Linear interpolation between the values `fp` at the ascending points `xp`, in the default float or wider."""
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(f"xp and fp must be nonempty vectors of one length, not of shapes {xp.shape} and {fp.shape}")
    dtype = at_least_default(x, xp, fp)
    if at_least_default(x, xp) in dtypes.COMPLEX:
        raise TypeError("x and xp must be real; only fp may be complex")
    real = real_dtype(dtype)
    points, knots, fp = whole_or(x, real), whole_or(xp, real), whole_or(fp, dtype)
    if period is not None:
        if period == 0:
            raise ValueError("period must not be 0")
        left = right = None
        points = unwrap(remainder(cast(points, real), abs(period)))
        knots, fp = _one_period(cast(knots, real), fp, abs(period))
    values, widths = cast(fp, dtype), _steps(knots, real)
    slopes = _steps(fp, dtype) / mx.where(widths == 0, 1, widths)
    # From an infinite value the line stays infinite, unless it ends at the other infinity.
    slopes = mx.concatenate([mx.where(mx.isinf(values[:-1]), values[:-1] + values[1:], slopes), mx.zeros(1, dtype)])
    piece = searchsorted(knots[1:], points, side="right")
    knot, value, slope = (unwrap(take(table, piece, mode="clip")) for table in (knots, values, slopes))
    offset = difference(points, knot, real)
    line = value + mx.where(mx.logical_and(offset == 0, ~mx.isfinite(slope)), 0, slope) * offset
    before, after = common(values[0] if left is None else left, values[-1] if right is None else right, dtype=dtype)
    return mx.where(less(points, knots[0]), before, mx.where(greater(points, knots[-1]), after, line))
