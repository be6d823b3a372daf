"""What becomes of an index that is out of range."""

from collections.abc import Sequence
from typing import Any, Final, Literal, TypeAlias, get_args

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, cast, to_numpy
from mlxidx._base.promotion import Scalar
from mlxidx._mlx.compiling import fused
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import can_read

# In all modes but "clip", a negative index first counts from the end.
#   raise: IndexError. Where a trace hides the index, it acts as "fill".
#   fill:  a read gives the fill value and a write is dropped.
#   wrap:  the remainder by the length.
#   clip:  the nearest end, so that -1 is the first entry, as in `np.take`.
#   clamp: the nearest end, so that -1 is the last entry, as in any key.
#   trusted: known to lie in [0, length).
Mode: TypeAlias = Literal["raise", "fill", "wrap", "clip", "clamp", "trusted"]

# What users may ask for.
ModeName: TypeAlias = Literal["raise", "wrap", "clip", "fill", "drop"]

# Up to this many indices are looked at on the host, which costs less than a launch.
FEW: Final = 4096

_UNSIGNED: Final = {size: dtypes.TO_NUMPY[dtype] for size, dtype in dtypes.UNSIGNED_OF_SIZE.items()}


def read_mode(mode: object, *, in_key: bool = False) -> Mode:
    """A user's `mode` argument. "drop" is the name of "fill" for writes."""
    if mode not in get_args(ModeName):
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


def _is_on_host(x: mx.array) -> bool:
    return x.size <= FEW or backend() == "cpu"


def plain_values(index: mx.array, length: int) -> NDArray[Any] | None:
    """The values of a nonempty `index`, for immediate use, if they can be read and all lie in [0, length)."""
    if not can_read(index):  # Waits.
        return None
    # Read as unsigned, a negative index is a large one, so one pass serves. `argmax` starts faster than `max`.
    size = index.itemsize
    values = np.asarray(unwrap(index)).view(_UNSIGNED[size])
    greatest = values.item(values.argmax())
    return values if greatest < length and not greatest >> (8 * size - 1) else None


def value_range(x: mx.array) -> tuple[int, int] | None:
    """The least and greatest of some integers, or None if a trace hides them."""
    if _is_on_host(x):
        if not can_read(x):  # Waits.
            return None
        values = to_numpy(x)
        return int(values.min()), int(values.max())
    low, high = mx.min(x), mx.max(x)
    return (int(low), int(high)) if can_read(low, high) else None  # Waits.


def check(indices: Sequence[mx.array], lengths: Sequence[int], axes: Sequence[int]) -> Mode:
    """Raise for an index out of range. Return the cheapest mode that serves them: "fill" if a trace hides one."""
    mode: Mode = "trusted"
    for index, length, axis in zip(indices, lengths, axes, strict=True):
        if _is_on_host(index) and plain_values(index, length) is not None:  # Waits.
            continue
        found = value_range(index)  # Waits.
        for value in reversed(found or ()):
            if not -length <= value < length:
                raise index_error(value, axis, length)
        if found is None:
            mode = "fill"
        elif found[0] < 0 and mode == "trusted":
            mode = "wrap"
    return mode


@fused
def _clipped(index: mx.array, last: mx.array) -> mx.array:
    return mx.minimum(mx.maximum(index.astype(mx.int64), 0), last)


@fused
def _clamped(index: mx.array, last: mx.array) -> mx.array:
    return _clipped(mx.where(index < 0, index + last + 1, index), last)


@fused
def _or_nowhere(index: mx.array, last: mx.array) -> mx.array:
    place = mx.where(index < 0, index + last + 1, index)
    return mx.where((place < 0) | (place > last), -1, place)


def resolve(index: mx.array, length: int, mode: Mode) -> mx.array:
    """Each index as an int64 in [0, length), or -1 where `mode` leaves it out of range."""
    if mode == "trusted":
        return cast(index, mx.int64)
    if index.dtype == mx.uint64:
        # From 2**63 these would turn negative.
        index = cast(index % length if mode == "wrap" else mx.minimum(index, length), mx.int64)
    if mode == "wrap":
        return cast(index, mx.int64) % length
    return {"clip": _clipped, "clamp": _clamped}.get(mode, _or_nowhere)(index, mx.array(length - 1, mx.int64))
