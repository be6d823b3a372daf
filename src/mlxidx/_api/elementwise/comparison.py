"""Comparisons, extremes and tests of a number's class."""

import operator
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._api.elementwise.operands import REAL, WHOLE, require
from mlxidx._api.elementwise.short_cuts import binary, unary
from mlxidx._api.elementwise.ufunc_options import with_options
from mlxidx._autodiff import selection
from mlxidx._base.convert import cast, common
from mlxidx._base.dtypes import ALL, COMPLEX
from mlxidx._base.promotion import result_dtype
from mlxidx._boundary.markers import (
    ArrayLike,
    Operand,
)
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._indexing import intervals
from mlxidx._indexing.sort_keys import min_or_max
from mlxidx._mlx import mapping
from mlxidx._ops.elementwise import comparison, float_bits
from mlxidx._ops.elementwise.comparison import compare, limit


@binary(mx.equal, ALL, is_comparison=True)
@public
def equal(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 == x2`. Integers of any size and signedness compare exactly."""
    return compare(operator.eq, x1, x2)


@binary(mapping.not_equal, ALL, is_comparison=True)
@public
def not_equal(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 != x2`. Integers of any size and signedness compare exactly."""
    return compare(operator.ne, x1, x2)


@binary(mx.less, REAL, is_comparison=True)
@public
def less(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 < x2`. Integers of any size and signedness compare exactly."""
    return compare(operator.lt, x1, x2)


@binary(mx.less_equal, REAL, is_comparison=True)
@public
def less_equal(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 <= x2`. Integers of any size and signedness compare exactly."""
    return compare(operator.le, x1, x2)


@binary(mx.greater, REAL, is_comparison=True)
@public
def greater(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 > x2`. Integers of any size and signedness compare exactly."""
    return compare(operator.gt, x1, x2)


@binary(mx.greater_equal, REAL, is_comparison=True)
@public
def greater_equal(x1: Operand, x2: Operand, /) -> mx.array:
    """`x1 >= x2`. Integers of any size and signedness compare exactly."""
    return compare(operator.ge, x1, x2)


@binary(selection.maximum, REAL, intervals.maximum)
@public
def maximum(x1: Operand, x2: Operand, /) -> mx.array:
    """The greater of each pair. NaN wins."""
    a, b = common(x1, x2)
    return intervals.noted(min_or_max(a, b, largest=True), intervals.maximum, x1, x2)


@binary(selection.minimum, REAL, intervals.minimum)
@public
def minimum(x1: Operand, x2: Operand, /) -> mx.array:
    """The lesser of each pair. NaN wins."""
    a, b = common(x1, x2)
    return intervals.noted(min_or_max(a, b, largest=False), intervals.minimum, x1, x2)


def _clip_on_host(x: Any, /, min: Any = None, max: Any = None) -> Any:
    if not np.iscomplexobj(x):
        raise TypeError(f"an array of dtype {np.result_type(x)} cannot be clipped to a complex bound")
    return np.clip(x, min, max).astype(np.result_type(x))


@recorded
@public
@complex128_by(_clip_on_host)
def clip(x: ArrayLike, /, min: Operand | None = None, max: Operand | None = None) -> mx.array:
    """Hold `x` between `min` and `max`. Floats keep their dtype, and integers promote. NaN in any of the three wins."""
    if x.dtype in WHOLE:
        dtype = result_dtype(x, *(bound for bound in (min, max) if bound is not None))
        x = x if dtype in COMPLEX else cast(x, dtype)  # A complex bound is refused below.
    if min is not None:
        x = intervals.noted(limit(x, min, is_lower=True), intervals.maximum, x, min)
    return x if max is None else intervals.noted(limit(x, max, is_lower=False), intervals.minimum, x, max)


@unary(comparison.isfinite, ALL)
@public
def isfinite(x: ArrayLike, /) -> mx.array:
    """Whether each number is neither infinite nor NaN."""
    return comparison.isfinite(x)


@unary(mx.isinf, ALL)
@public
def isinf(x: ArrayLike, /) -> mx.array:
    """Whether each number, or either of its parts, is infinite."""
    return mx.isinf(x)


@unary(mx.isnan, ALL)
@public
def isnan(x: ArrayLike, /) -> mx.array:
    """Whether each number, or either of its parts, is NaN."""
    return mx.isnan(x)


@with_options
@public
def signbit(x: ArrayLike, /) -> mx.array:
    """Whether the sign bit is set, as it is in -0.0."""
    return x < 0 if require("signbit", x.dtype, REAL) in WHOLE else float_bits.signbit(x)
