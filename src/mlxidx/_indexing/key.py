"""Any NumPy key, normalised into the one record that reads, writes and `.at` share."""

import operator
from types import EllipsisType
from typing import Any, Final, NamedTuple, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.axes import Shape
from mlxidx._base.convert import as_array, cast, from_numpy, leaf_types
from mlxidx._indexing import facts
from mlxidx._indexing.basic import Basic
from mlxidx._indexing.bounds import Mode, index_error
from mlxidx._mlx.dtype_patch import code

_Entry: TypeAlias = int | slice | EllipsisType | mx.array | None

_MAX_AXES: Final = 64
_INEXACT: Final = dtypes.codes(dtypes.INEXACT)
_VALID: Final = "only integers, slices (`:`), ellipsis (`...`), None and integer or boolean arrays are valid indices"
_INTEGERS: Final = "indices and counts must be integers of at most 64 bits"


class Index(NamedTuple):
    """An array in a key."""

    array: mx.array  # Integers, or a mask of one or more axes.
    is_mask: bool
    axis: int  # The first axis that it indexes, once the basic part has been applied.
    source_axis: int  # The same axis in the user's array, for error messages.


class Plan(NamedTuple):
    """What a key selects from an array of a given shape."""

    basic: Basic  # Applied first. It leaves whole the axes that arrays index.
    indices: tuple[Index, ...]
    position: int  # Where the broadcast axes of `indices` stand in the result.
    is_view: bool  # Whether NumPy gives a view, and not a copy or a scalar.


def holds_integers(value: Any) -> bool:
    """Whether `value` is an index array that needs no conversion."""
    return type(value) in facts.WATCHED and code(value.dtype) in facts.INTEGRAL


def index_array(value: Any, error: type[Exception] = IndexError) -> mx.array:
    """Anything array-like as an array of integers or booleans. Other contents raise `error`."""
    if isinstance(value, mx.array) or any(issubclass(kind, mx.array) for kind in leaf_types(value)):
        array = facts.handle(value) if isinstance(value, mx.array) else as_array(value)
        if code(array.dtype) in _INEXACT:
            raise error(f"an index array must hold integers or booleans, not {dtypes.name_of(array.dtype)}")
        return array
    values = np.asarray(value)
    if values.size == 0 and not isinstance(value, np.ndarray):
        values = values.astype(np.int64)
    if values.dtype.kind not in "biu":
        raise error(f"{_VALID if error is IndexError else _INTEGERS}, not {value!r:.80}")
    return facts.from_host(from_numpy(values))


def integer_array(value: Any) -> mx.array:
    """The indices of a function such as `take`, where NumPy reads booleans as 0 and 1."""
    array = index_array(value, TypeError)
    return cast(array, mx.uint8) if _is_mask(array) else array


def _as_index(entry: Any) -> int | mx.array:
    if isinstance(entry, (mx.array, np.ndarray, bool, np.bool_)) or not hasattr(entry, "__index__"):
        return index_array(entry)
    try:
        return operator.index(entry)
    except TypeError:
        return index_array(entry)


def _is_mask(array: mx.array) -> bool:
    return array.itemsize == 1 and array.dtype == mx.bool_  # The first test is much the cheaper.


def read_entries(given: tuple[Any, ...]) -> list[_Entry]:
    """The entries of a key, with an integer or an array for each that is neither a slice, None nor an ellipsis."""
    return [
        entry if entry is None or entry is ... or type(entry) in (int, slice) else _as_index(entry) for entry in given
    ]


def axes_taken(entry: _Entry) -> int:
    """How many axes an entry indexes. For an ellipsis, 0."""
    if isinstance(entry, mx.array) and _is_mask(entry):
        return entry.ndim
    return 0 if entry is None or entry is ... else 1


def _check_mask(mask: mx.array, shape: Shape, axis: int) -> None:
    for offset, extent in enumerate(mask.shape, axis):
        if extent not in (shape[offset], 0):  # NumPy lets an empty mask index any length.
            raise IndexError(
                f"boolean index did not match indexed array along axis {offset}; size of axis is "
                f"{shape[offset]} but size of corresponding boolean axis is {extent}"
            )


def make_plan(key: Any, shape: Shape, mode: Mode = "raise") -> Plan:
    """Check `key` against `shape`. The values in index arrays are checked when they are used."""
    entries = read_entries(key if isinstance(key, tuple) else (key,))
    spare = len(shape) - sum(map(axes_taken, entries))
    if spare < 0:
        raise IndexError(
            f"too many indices for array: array is {len(shape)}-dimensional, but {len(shape) - spare} were indexed"
        )

    basic: list[int | range | None] = []
    indices: list[Index] = []
    advanced: list[int] = []  # The places in the key of arrays and integers.
    axis = kept = position = 0  # Axes consumed so far, and axes produced.
    has_ellipsis = False
    for place, entry in enumerate(entries):
        if entry is None:
            basic.append(None)
            kept += 1
        elif isinstance(entry, slice):
            basic.append(range(shape[axis])[entry])
            axis, kept = axis + 1, kept + 1
        elif isinstance(entry, EllipsisType):
            if has_ellipsis:
                raise IndexError("an index can only have a single ellipsis ('...')")
            has_ellipsis = True
            basic += map(range, shape[axis : axis + spare])
            axis, kept = axis + spare, kept + spare
        else:
            if not advanced:
                position = kept
            advanced.append(place)
            if isinstance(entry, int):
                if -shape[axis] <= entry < shape[axis]:
                    basic.append(entry % shape[axis])
                    axis += 1
                    continue
                if mode == "raise":
                    raise index_error(entry, axis, shape[axis])
                entry = as_array(entry)
            is_mask = _is_mask(entry)
            taken = entry.ndim if is_mask else 1
            if is_mask:
                _check_mask(entry, shape, axis)
            # A 0-d mask indexes a new axis of length one.
            indices.append(Index(entry if taken else mx.reshape(entry, (1,)), is_mask, kept, axis))
            basic += map(range, shape[axis : axis + taken]) if taken else [None]
            axis, kept = axis + taken, kept + max(taken, 1)

    ndim = kept + len(shape) - axis
    if ndim > _MAX_AXES:
        raise IndexError(f"the result would have {ndim} axes; the limit is {_MAX_AXES}")
    if advanced and advanced[-1] - advanced[0] >= len(advanced):
        position = 0  # Something stands between two of them, so NumPy puts their axes first.
    while indices and axis and basic[-1] == range(shape[axis - 1]):
        del basic[-1]  # Whole axes at the end need no entry.
        axis -= 1
    return Plan(tuple(basic), tuple(indices), position, not indices and (has_ellipsis or ndim > 0))
