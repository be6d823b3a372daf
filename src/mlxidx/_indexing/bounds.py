"""What becomes of an index that is out of range."""

from collections.abc import Sequence
from typing import Final, Literal, TypeAlias

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, cast, to_numpy
from mlxidx._base.device import backend
from mlxidx._base.promotion import Scalar
from mlxidx._base.tracing import can_read

# In all modes but "clip", a negative index first counts from the end.
#   raise: IndexError. Where a trace hides the index, it acts as "fill".
#   fill:  a read gives the fill value and a write is dropped.
#   wrap:  the remainder by the length.
#   clip:  the nearest end, so that -1 is the first entry, as in `np.take`.
#   clamp: the nearest end, so that -1 is the last entry, as in any key.
#   trusted: known to lie in [0, length).
Mode: TypeAlias = Literal["raise", "fill", "wrap", "clip", "clamp", "trusted"]

# Up to this many indices are looked at on the host, which costs less than a launch.
FEW: Final = 4096


def read_mode(mode: object, *, in_key: bool = False) -> Mode:
    """A user's `mode` argument. "drop" is the name of "fill" for writes."""
    if mode not in ("raise", "wrap", "clip", "fill", "drop"):
        raise ValueError(f"mode must be 'raise', 'wrap', 'clip', 'fill' or 'drop', not {mode!r}")
    return "fill" if mode == "drop" else "clamp" if mode == "clip" and in_key else mode  # type: ignore[return-value]


def out_of_bounds(index: object, axis: int, length: int) -> IndexError:
    """NumPy's error for a bad index."""
    return IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")


def default_fill(dtype: mx.Dtype) -> Scalar:
    """What a bad read gives, as in JAX: NaN, True, the least signed or the greatest unsigned value."""
    if dtype in dtypes.INTEGRAL:
        return INTEGER_RANGE[dtype][0 if dtype in dtypes.SIGNED else -1]
    return True if dtype == mx.bool_ else float("nan")


def extremes(x: mx.array) -> tuple[int, int] | None:
    """The least and greatest of some integers, or None if a trace hides them."""
    if x.size <= FEW or backend() == "cpu":
        if not can_read(x):  # Waits.
            return None
        values = to_numpy(x)
        return int(values.min()), int(values.max())
    low, high = mx.min(x), mx.max(x)
    return (int(low), int(high)) if can_read(low, high) else None  # Waits.


def check(indices: Sequence[mx.array], lengths: Sequence[int], axes: Sequence[int]) -> list[int] | None:
    """Raise for an index out of range. Return each array's least index, or None if a trace hides one."""
    least = []
    for index, length, axis in zip(indices, lengths, axes, strict=True):
        if found := extremes(index):  # Waits.
            for value in reversed(found):
                if not -length <= value < length:
                    raise out_of_bounds(value, axis, length)
            least.append(found[0])
    return least if len(least) == len(indices) else None


def resolve(index: mx.array, length: int, mode: Mode) -> mx.array:
    """Each index as an int64 in [0, length), or -1 where `mode` leaves it out of range."""
    if mode == "trusted":
        return cast(index, mx.int64)
    if index.dtype == mx.uint64:
        # From 2**63 these would turn negative.
        index = index % length if mode == "wrap" else mx.minimum(index, length)
    index = cast(index, mx.int64)
    if mode == "wrap":
        return index % length
    if mode != "clip":
        index = mx.where(index < 0, index + length, index)
    if mode in ("clip", "clamp"):
        return mx.clip(index, 0, length - 1)
    return mx.where((index >= 0) & (index < length), index, -1)
