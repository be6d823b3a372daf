"""Evenly spaced values: exact for integers, and without drift for floats."""

import math
from functools import partial
from typing import Final

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, cast, scalar
from mlxidx._base.device import check_size
from mlxidx._indexing import facts
from mlxidx._indexing.rows import per_row
from mlxidx._mlx import tape
from mlxidx._mlx.streams import on_cpu

# MLX 0.32.5 passes the bounds of `arange` through a double. Below this it is exact in any of its steps.
_SMALL: Final = 2**30


def length(start: float, stop: float, step: float) -> int:
    """The number of values from `start` up to but not including `stop`."""
    if step == 0:
        raise ZeroDivisionError(f"the step from {start} to {stop} must not be zero")
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        return max(-((start - stop) // step), 0)
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"the range from {start} to {stop} in steps of {step} has no finite length")
    # The quotient is 0 for an infinite step, which still leaves `start` itself.
    return max(math.ceil(steps), 1) if (start < stop if step > 0 else start > stop) else 0


def _is_small(start: float, step: float, count: int) -> bool:
    return abs(start) + abs(step) * count < _SMALL


def _integers(start: int, step: int, count: int, dtype: mx.Dtype) -> mx.array:
    if step and dtype in (mx.int32, mx.int64) and _is_small(start, step, count):
        return tape.step(mx.arange, start, start + count * step, step, dtype)
    # Unsigned arithmetic wraps, so it gives the right bits for negative starts and steps too.
    word = dtypes.UNSIGNED_OF_SIZE[max(dtype.size, 4)]
    modulus = 2 ** (8 * word.size)
    values = mx.arange(count, dtype=word) * scalar(step % modulus, word) + scalar(start % modulus, word)
    return mx.astype(values, dtype)


def _floats(start: float, step: float, count: int, dtype: mx.Dtype) -> mx.array:
    check_size((count,), mx.float64)
    positions = mx.arange(count, dtype=mx.float64)
    return cast(positions * scalar(step, mx.float64) + scalar(start, mx.float64), dtype)


def arange(start: float, step: float, count: int, dtype: mx.Dtype) -> mx.array:
    """`start + i * step` for each `i` below `count`."""
    check_size((count,), dtype)
    if dtype == mx.bool_ and count > 2:
        raise TypeError(f"a range of dtype bool can have at most 2 values, not {count}")
    if count < 2:
        values = mx.full((count,), scalar(start if count else 0, dtype))
        return facts.note(values, start, start) if type(start) is int and dtype in dtypes.INTEGRAL else values
    if dtype in dtypes.INTEGRAL:
        # As in NumPy, the first two values must fit and set the step, and later ones wrap.
        first, second = int(start), int(start + step)
        for value in first, second:
            scalar(value, dtype)
        values, last = _integers(first, second - first, count, dtype), first + (count - 1) * (second - first)
        if first == last or last not in INTEGER_RANGE[dtype]:
            return values
        note = partial(facts.note, exact=True, distinct=True, ascending=first < last)
        return tape.adjust(note, values, min(first, last), max(first, last))
    if start % 1 == step % 1 == 0 and _is_small(start, step, count):
        return cast(_integers(int(start), int(step), count, mx.int32), dtype)
    # MLX 0.32.5 adds the step up on the CPU, which drifts, and a GPU has no float64.
    return on_cpu(_floats, start, step, count, dtype)


def _between(start: mx.array, stop: mx.array, num: int, endpoint: bool, dtype: mx.Dtype) -> mx.array:
    work = start.dtype
    start, stop = (end[None] for end in mx.broadcast_arrays(start, stop))
    check_size((num, *start.shape[1:]), mx.float64)
    intervals = max(num - endpoint, 1)
    # The distance between two finite ends can overflow; that between their halves cannot.
    scale = mx.astype(1 + mx.isinf(stop - start), work)
    step = (stop / scale - start / scale) / scalar(intervals, work)
    positions = per_row(mx.astype(mx.arange(intervals, dtype=mx.float64), work), start.ndim)
    inner = (positions[1:] * step + start / scale) * scale
    values = mx.concatenate([start, inner, stop])[:num]
    return cast(mx.floor(values) if dtype in dtypes.INTEGRAL else values, dtype)


def linspace(start: mx.array, stop: mx.array, num: int, endpoint: bool, dtype: mx.Dtype) -> mx.array:
    """`num` values between real ends, along a new first axis, computed in the float dtype that the ends share."""
    return on_cpu(_between, start, stop, num, endpoint, dtype)
