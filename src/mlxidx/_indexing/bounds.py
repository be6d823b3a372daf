"""What becomes of an index that is out of range."""

from collections.abc import Callable
from functools import partial
from typing import Final, Literal, TypeAlias, get_args

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, cast, scalar
from mlxidx._base.promotion import Scalar
from mlxidx._indexing import facts
from mlxidx._mlx import traces
from mlxidx._mlx.compiling import fused

# In all modes but "clip", a negative index first counts from the end.
#   raise: IndexError. Where a trace hides the index it acts as "fill", and our transforms raise after the call.
#   fill:  a read gives the fill value and a write is dropped.
#   wrap:  the remainder by the length.
#   clip:  the nearest end, so that -1 is the first entry, as in `np.take`.
#   clamp: the nearest end, so that -1 is the last entry, as in any key.
#   trusted: known to lie in [0, length).
#   signed:  known to lie in [-length, length).
Mode: TypeAlias = Literal["raise", "fill", "wrap", "clip", "clamp", "trusted", "signed"]

# What users may ask for.
ModeName: TypeAlias = Literal["raise", "wrap", "clip", "fill", "drop"]

# The modes whose indices MLX's own operations may be given.
IN_RANGE: Final = frozenset({"trusted", "signed"})

_NAMES: Final = get_args(ModeName)


def read_mode(mode: object, *, in_key: bool = False) -> Mode:
    """A user's `mode` argument. "drop" is the name of "fill" for writes."""
    if mode not in _NAMES:
        raise ValueError(f"mode must be 'raise', 'wrap', 'clip', 'fill' or 'drop', not {mode!r}")
    return "fill" if mode == "drop" else "clamp" if mode == "clip" and in_key else mode  # type: ignore[return-value]


def index_error(index: object, axis: int, length: int) -> IndexError:
    """NumPy's error for a bad index."""
    return IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


def default_fill(dtype: mx.Dtype) -> Scalar:
    """What a bad read gives, as in JAX: NaN, True, the least signed or the greatest unsigned value."""
    if dtype in dtypes.INTEGRAL:
        return INTEGER_RANGE[dtype][0 if dtype in dtypes.SIGNED else -1]
    return True if dtype == mx.bool_ else float("nan")


def _refuse_outside(low: int, high: int, error: Callable[[int], Exception], least: int, greatest: int) -> None:
    for value in greatest, least:
        if not low <= value <= high:
            raise error(value)


def _is_outside(x: mx.array, low: int, high: int) -> mx.array:
    values = INTEGER_RANGE[x.dtype]
    low, high = max(low, values[0]), min(high, values[-1])
    if low > high:
        return mx.ones(x.shape, mx.bool_)
    return mx.logical_or(x < scalar(low, x.dtype), x > scalar(high, x.dtype))


def excuse(x: mx.array, low: int, high: int) -> tuple[object, int, int] | None:
    """For a `Check` that `x` lies in [low, high]: the facts of the array that its values come from, and that range."""
    known = facts.of(x)
    return None if known is None else (known.source or known, low, high)


def check_later(x: mx.array, low: int, high: int, error: Callable[[int], Exception]) -> None:
    """`require_within` for a nonempty `x` that a trace hides. Under MLX's own transforms any values pass."""
    if (trace := traces.current()) is not None:
        values = mx.stop_gradient(x)
        trace.checks.append(
            traces.Check(
                lambda least, greatest: _refuse_outside(low, high, error, int(least.min()), int(greatest.max())),
                [mx.min(values), mx.max(values)],
                excuse(x, low, high),
                partial(_is_outside, values, low, high),
            )
        )


def require_within(x: mx.array, low: int, high: int, error: Callable[[int], Exception]) -> None:
    """Raise `error(value)` for an integer of `x` outside [low, high]: now, or after the transform that hides it."""
    if not x.size:
        return
    if (found := facts.range_within(x, low, high)) is None:  # Waits.
        check_later(x, low, high, error)
    else:
        _refuse_outside(low, high, error, *found)


def check(index: mx.array, length: int, axis: int, mode: Mode = "raise") -> Mode:
    """Raise for a nonempty `index` that is out of range, if `mode` says so. Return the cheapest mode that serves it."""
    if mode != "raise":
        low, high = facts.known_range(index) or (-1, -1)
        return "trusted" if low >= 0 and high < length else mode
    if (found := facts.range_within(index, -length, length - 1)) is None:  # Waits.
        if facts.assume_within(index, length - 1):  # Waits.
            return "trusted"
        check_later(index, -length, length - 1, partial(index_error, axis=axis, length=length))
        return "fill"
    if found[0] < -length or found[1] >= length:
        raise index_error(found[1] if not -length <= found[1] < length else found[0], axis, length)
    return "signed" if found[0] < 0 else "trusted"


@fused
def _from_end(index: mx.array, last: mx.array) -> mx.array:
    return mx.where(index < 0, index + last + 1, index)


@fused
def _clipped(index: mx.array, last: mx.array) -> mx.array:
    return mx.minimum(mx.maximum(index.astype(mx.int64), 0), last)


@fused
def _clamped(index: mx.array, last: mx.array) -> mx.array:
    return _clipped(_from_end(index, last), last)


@fused
def _or_nowhere(index: mx.array, last: mx.array) -> mx.array:
    place = _from_end(index, last)
    return mx.where((place < 0) | (place > last), -1, place)


def resolve(index: mx.array, length: int, mode: Mode) -> mx.array:
    """Each index as an int64 in [0, length), or -1 where `mode` leaves it out of range."""
    if mode == "trusted":
        return cast(index, mx.int64)
    if index.dtype == mx.uint64:
        # From 2**63 these would turn negative.
        index = cast(index % length if mode == "wrap" else mx.minimum(index, length), mx.int64)
    if mode == "wrap":
        return cast(index, mx.int64) % scalar(length, mx.int64)
    function = {"clip": _clipped, "clamp": _clamped, "signed": _from_end}.get(mode, _or_nowhere)
    return function(index, scalar(length - 1, mx.int64))
