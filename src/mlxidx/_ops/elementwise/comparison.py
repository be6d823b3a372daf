"""Comparisons that are exact for integers, and clipping, which rests on them."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, cast, common, scalar, widened
from mlxidx._base.promotion import Scalar, may_round_integers
from mlxidx._indexing.sort_keys import min_or_max
from mlxidx._mlx.mapping import mapped_alike
from mlxidx._mlx.tape import step

# One of the six comparisons of `operator`. They serve for arrays and for Python numbers alike.
Relation: TypeAlias = Callable[[Any, Any], Any]


def _with_number(relation: Relation, x: mx.array, number: float) -> mx.array:
    """Integers or bools against a Python int or float, neither of which is rounded."""
    x = cast(x, mx.uint8) if x.dtype == mx.bool_ else x
    allowed = INTEGER_RANGE[x.dtype]
    if not allowed[0] <= number <= allowed[-1]:
        return mx.full_like(x, relation(0, number), mx.bool_)
    floor = math.floor(number)
    if floor == number:
        return relation(x, scalar(floor, x.dtype))
    return mx.where(x <= scalar(floor, x.dtype), relation(floor, number), relation(floor + 1, number))


def _with_signed(relation: Relation, unsigned: mx.array, signed: mx.array) -> mx.array:
    return mx.where(signed < 0, relation(0, -1), relation(unsigned, cast(signed, mx.uint64)))


def _with_floats(relation: Relation, whole: mx.array, floats: mx.array) -> mx.array:
    """Rounding keeps the order, so only a tie in float32 has to be settled, and that among integers."""
    rounded, floats = cast(whole, mx.float32), widened(floats)
    if whole.itemsize < 4:
        return relation(rounded, floats)
    is_beyond = floats >= float(INTEGER_RANGE[whole.dtype].stop)
    tie = mx.where(is_beyond, relation(0, 1), relation(whole, cast(mx.stop_gradient(floats), whole.dtype)))
    return mx.where(rounded == floats, tie, relation(rounded, floats))


def _by_parts(relation: Relation, a: mx.array, b: mx.array) -> mx.array:
    # MLX 0.32.5 orders complex NaN differently on each device.
    ordered = (a == a) & (b == b)
    return ordered & mx.where(a.real == b.real, relation(a.imag, b.imag), relation(a.real, b.real))


def compare(relation: Relation, x1: mx.array | Scalar, x2: mx.array | Scalar) -> mx.array:
    """`relation` of each pair. Complex numbers are ordered by real part first, as in NumPy."""
    if isinstance(x1, (int, float)) and isinstance(x2, (int, float)):
        return mx.array(relation(x1, x2))
    if relation is operator.ne:  # See `_mlx.mapping`.
        return ~compare(operator.eq, x1, x2)
    for x, other, seen_from_x in (x1, x2, relation), (x2, x1, lambda a, b: relation(b, a)):
        if isinstance(x, mx.array) and x.dtype not in dtypes.INEXACT:
            if isinstance(other, (int, float)):
                return _with_number(seen_from_x, x, other)
            if isinstance(other, mx.array) and may_round_integers(x.dtype, other.dtype):
                if other.dtype in dtypes.INEXACT:
                    return _with_floats(seen_from_x, x, other)
                if x.dtype == mx.uint64:
                    return _with_signed(seen_from_x, x, other)
    a, b = common(x1, x2)
    if a.dtype == mx.complex64 and relation is not operator.eq:
        return _by_parts(relation, *mapped_alike(a, b))
    return relation(a, b)


def lack_exact_dtype(x1: mx.array | Scalar, x2: mx.array | Scalar) -> bool:
    """Whether these are arrays whose promotion could merge integers. A search then goes by `nearest`."""
    return isinstance(x1, mx.array) and isinstance(x2, mx.array) and may_round_integers(x1.dtype, x2.dtype)


def nearest(x: mx.array, dtype: mx.Dtype) -> mx.array:
    """`x` in `dtype`, which has no value between an element and its result. NaN gives the largest integer."""
    if dtype not in dtypes.INTEGRAL:
        return cast(x, dtype)
    x, allowed = widened(x), INTEGER_RANGE[dtype]
    inner = mx.where(compare(operator.gt, x, allowed[0]), cast(x, dtype), scalar(allowed[0], dtype))
    return mx.where(compare(operator.lt, x, allowed[-1]), inner, scalar(allowed[-1], dtype))


def searchable(x1: mx.array | Scalar, x2: mx.array | Scalar) -> list[mx.array]:
    """Both in one dtype. Integers meet a Python float in float64, since float32 merges neighbours above 2**24."""
    has_integers = any(isinstance(x, mx.array) and x.dtype in dtypes.INTEGRAL for x in (x1, x2))
    return common(x1, x2, dtype=mx.float64 if has_integers and float in (type(x1), type(x2)) else None)


def limit(x: mx.array, bound: mx.array | Scalar, is_lower: bool) -> mx.array:
    """`x` held on one side of `bound`, in its own dtype. An integer beyond that end of the dtype is no bound."""
    if isinstance(bound, complex) or (isinstance(bound, mx.array) and bound.dtype == mx.complex64):
        if x.dtype != mx.complex64:
            raise TypeError(f"an array of dtype {dtypes.name_of(x.dtype)} cannot be clipped to a complex bound")
    elif x.dtype in dtypes.INTEGRAL and isinstance(bound, int):
        allowed = INTEGER_RANGE[x.dtype]
        bound = max(bound, allowed[0]) if is_lower else min(bound, allowed[-1])
    a, b = common(x, bound, dtype=x.dtype)
    return step(min_or_max, a, b, is_lower)


def isfinite(x: mx.array) -> mx.array:
    """Whether each number is finite. For real floats MLX 0.32.5's own takes over twice as long on the CPU.

    Comparing `abs(x)` instead would need a float temporary, which costs three times as much once it is large.
    """
    return mx.less(x, mx.inf) & mx.greater(x, -mx.inf) if x.dtype in dtypes.REAL_FLOATING else mx.isfinite(x)
