"""Axis and shape arguments, checked as NumPy checks them."""

import operator
from collections.abc import Iterable
from typing import Any, Final, TypeAlias, TypeGuard

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

Shape: TypeAlias = tuple[int, ...]

# MLX stores each extent in an int32.
MAX_EXTENT: Final = 2**31 - 1


def single_axis(axis: Any, ndim: int) -> int:
    """`axis` counted from the front. Raises NumPy's AxisError, a ValueError and an IndexError."""
    return normalize_axis_index(operator.index(axis), ndim)


def many_axes(axis: Any, ndim: int, argument: str | None = None) -> tuple[int, ...]:
    """One axis or several, without repeats; None means all. An error starts with `argument`."""
    if axis is None:
        return tuple(range(ndim))
    if type(axis) is int:  # The usual case, in a fifth of the time.
        return (normalize_axis_index(axis, ndim, argument),)
    return normalize_axis_tuple(integers(axis), ndim, argument)


def is_several(value: Any) -> TypeGuard[Iterable[Any]]:
    """Whether `value` can be iterated over, which a 0-d array only claims."""
    return isinstance(value, Iterable) and getattr(value, "ndim", None) != 0


def integers(value: Any) -> tuple[int, ...]:
    """An integer, or any iterable of them, as a tuple."""
    return tuple(map(operator.index, value)) if type(value) is tuple or is_several(value) else (operator.index(value),)


def as_shape(value: Any) -> Shape:
    """A shape argument, with each extent in MLX's range."""
    shape = integers(value)
    for extent in shape:
        if not 0 <= extent <= MAX_EXTENT:
            raise ValueError(f"shape {shape} has an axis of length {extent}; the range is 0 to {MAX_EXTENT}")
    return shape
