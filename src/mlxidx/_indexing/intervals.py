"""The range of an integer result, from the ranges of its operands."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Final, TypeAlias

import mlx.core as mx

from mlxidx._base.convert import INTEGER_RANGE
from mlxidx._indexing import facts
from mlxidx._indexing.facts import TABLE
from mlxidx._mlx import tape
from mlxidx._mlx.dtype_patch import code

Interval: TypeAlias = tuple[int, int]
# The interval of an operation's exact result, if it has one.
Rule: TypeAlias = Callable[[Interval, Interval], Interval | None]

_LIMITS: Final = {code(dtype): (values[0], values[-1]) for dtype, values in INTEGER_RANGE.items()}


def _at_corners(operation: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    corners = [operation(left, right) for left in a for right in b]
    return min(corners), max(corners)


def add(a: Interval, b: Interval) -> Interval:
    return a[0] + b[0], a[1] + b[1]


def subtract(a: Interval, b: Interval) -> Interval:
    return a[0] - b[1], a[1] - b[0]


multiply: Final = partial(_at_corners, operator.mul)


def floor_divide(a: Interval, b: Interval) -> Interval | None:
    return _at_corners(operator.floordiv, a, b) if b[0] > 0 else None


def remainder(_: Interval, b: Interval) -> Interval | None:
    return (0, b[1] - 1) if b[0] > 0 else None


def minimum(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), min(a[1], b[1])


def maximum(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), max(a[1], b[1])


def either(a: Interval, b: Interval) -> Interval:
    return min(a[0], b[0]), max(a[1], b[1])


def _interval(x: Any) -> Interval | None:
    if type(x) is int:
        return x, x
    if not isinstance(x, mx.array):
        return None
    return (id(x) in TABLE and facts.known_range(x)) or _LIMITS.get(code(x.dtype))


def _noted(result: mx.array, rule: Rule, x1: Any, x2: Any) -> mx.array:
    limits, a, b = _LIMITS[code(result.dtype)], _interval(x1), _interval(x2)
    found = a and b and rule(a, b)
    # Beyond the limits it may have wrapped.
    if found and limits[0] <= found[0] and found[1] <= limits[1] and found != limits:
        facts.note(result, *found)
    return result


def noted(result: mx.array, rule: Rule, x1: Any, x2: Any) -> mx.array:
    """The fresh `result` of an operation on two arrays or numbers, with its range if it is of integers."""
    return tape.adjust(_noted, result, rule, x1, x2) if code(result.dtype) in _LIMITS else result
