"""`x.at[key]`: reads and out-of-place updates with any NumPy key."""

from threading import get_ident
from typing import Any, Final

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._api import by_position
from mlxidx._array import indexed, views
from mlxidx._array.array import Array, through_windows, wrap
from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, as_array, cast, leaf_types, scalar, widened
from mlxidx._base.promotion import Scalar
from mlxidx._boundary.markers import ArrayLike, Unconverted
from mlxidx._boundary.public import complex128_by
from mlxidx._boundary.thin import thin
from mlxidx._indexing import access
from mlxidx._indexing.bounds import ModeName, read_mode
from mlxidx._indexing.forms import parse
from mlxidx._indexing.key import make_plan
from mlxidx._indexing.primitives import Planner, plan_add, plan_set
from mlxidx._indexing.scatter import Operation, plan_max, plan_min, plan_multiply
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.objects import mlx_copy, unwrap
from mlxidx._mlx.streams import CPU_ONLY
from mlxidx._mlx.threads import MAIN_THREAD, pending_reads
from mlxidx._mlx.traces import TRACES

# The least `_rank` of an array that these operations can update.
_LEAST_RANK: Final = {"subtract": 1, "divide": 2}
_FLOATS: Final = dtypes.codes(dtypes.REAL_FLOATING) - CPU_ONLY


def _rank(values: Any) -> int:
    """0 for booleans, 1 for integers, 2 for real and 3 for complex numbers."""
    if hasattr(values, "dtype"):
        kind = dtypes.TO_NUMPY[dtypes.as_dtype(values.dtype)].kind
    elif any(issubclass(kind, mx.array) for kind in leaf_types(values)):
        return max(map(_rank, values))
    else:
        kind = np.asarray(values).dtype.kind if np.size(values) else "b"
    return {"b": 0, "f": 2, "c": 3}.get(kind, 1)


def _operand(x: mx.array, values: Any, operation: Operation) -> mx.array:
    """`values` in the dtype of `x`, or as float32 if they could overflow in a 16-bit float before they are used."""
    if type(values) is Array and code(values.dtype) == code(x.dtype) and operation not in _LEAST_RANK:
        return values
    if operation != "set" and max(_LEAST_RANK.get(operation, 0), _rank(values)) > _rank(x):
        raise TypeError(
            f"the result of {operation} with these values does not fit an array of dtype "
            f"{dtypes.name_of(x.dtype)}; convert the array or the values with astype"
        )
    if operation == "set" or not hasattr(values, "dtype") or dtypes.as_dtype(values.dtype) == x.dtype:
        return as_array(values, x.dtype)
    if operation in ("min", "max") and x.dtype in dtypes.INTEGRAL and _rank(values) == 1:
        given = as_array(values)
        have, want = INTEGER_RANGE[given.dtype], INTEGER_RANGE[x.dtype]
        ends = max(have[0], want[0]), min(have[-1], want[-1])
        return cast(mx.clip(given, *(scalar(end, given.dtype) for end in ends)), x.dtype)
    return as_array(values, widened(x).dtype)


def _get_by_position(x: Any, key: Any, mode: ModeName, fill_value: Any) -> NDArray[Any]:
    return by_position.read(lambda places, fill_value: _get(places, key, mode, fill_value), x, fill_value=fill_value)


@thin
@complex128_by(_get_by_position)
def _get(x: ArrayLike, key: Unconverted, mode: ModeName, fill_value: Scalar | None) -> mx.array:
    if TRACES and (rest := through_windows(x, key)):
        return mlx_copy(_get(*rest, mode, fill_value))
    chosen, fill = read_mode(mode, in_key=True), access.read_fill(fill_value, x.dtype)
    indexed.note_read(x)
    if (found := parse(key, x.shape, chosen)) is not None:
        return access.read_key(x, found, fill)
    return access.read(x, make_plan(key, x.shape, chosen), chosen, fill)


def _update_by_position(x: NDArray[Any], key: Any, values: Any, operation: Operation, mode: ModeName) -> NDArray[Any]:
    found = np.asarray(_get(by_position.positions_like(x), key, mode, -1))
    updates = np.empty(found.shape, x.dtype)
    updates[...] = values
    result, places, updates = x.flatten(), found[found >= 0], updates[found >= 0]
    if operation == "set":
        result[places] = updates
    else:
        getattr(np, {"min": "minimum", "max": "maximum"}.get(operation, operation)).at(result, places, updates)
    return result.reshape(x.shape)


@thin
@complex128_by(_update_by_position)
def _update(x: ArrayLike, key: Unconverted, values: Unconverted, operation: Operation, mode: ModeName) -> mx.array:
    if TRACES and (rest := through_windows(copy := wrap(unwrap(x)), key)):
        views.assign(rest[0], (), unwrap(_update(*rest, values, operation, mode)))
        return unwrap(copy)
    chosen = read_mode(mode, in_key=True)
    if (found := parse(key, x.shape, chosen)) is None:
        plan = make_plan(key, x.shape, chosen)
        return mlx_copy(access.updated(x, plan, _operand(x, values, operation), operation, chosen))
    operand = _operand(x, values, operation)
    if id(x) in pending_reads:
        operand = views.values_first(x, operand, operand.nbytes)  # Waits.
    return access.updated_by_key(x, found, operand, operation)


class Selection:
    """`x.at[key]`. An update returns a new array of the dtype of `x`, and repeated indices all count.

    The `values` of an update broadcast to the shape of `x[key]`. `mode` and `fill_value` are those of `take` and `put`,
    except that with "clip" a negative index first counts from the end, as in any key.

    Raises:
        IndexError: The key does not fit `x`, or an index is out of range in mode "raise".
        TypeError: The result would be of another kind than `x`, as when floats are added to integers.
        ValueError: `values` do not broadcast, or `mode` is unknown.

    Example:
        >>> xp.zeros(3).at[[0, 0, 5]].add(1, mode="drop").tolist()
        [2.0, 0.0, 0.0]
    """

    __slots__ = ("_key", "_x")

    def __init__(self, x: mx.array, key: Any) -> None:
        self._x = x
        self._key = key

    def _planned(self, planner: Planner, operation: Operation, values: Any, mode: ModeName) -> Array:
        """The update, by the plan of an earlier one if there is any."""
        x, result = self._x, None
        if type(x) is Array and mode == "raise":
            if type(values) is Array:
                result = indexed.update_again(planner, x, self._key, values, x)
            elif type(values) in (float, int) and code(x.dtype) in _FLOATS and get_ident() == MAIN_THREAD:
                result = indexed.update_again(planner, x, self._key, scalar(values, x.dtype), x)
        return _update(x, self._key, values, operation, mode) if result is None else wrap(result)

    def get(self, *, mode: ModeName = "raise", fill_value: Scalar | None = None) -> Array:
        """A copy of `x[key]`."""
        return _get(self._x, self._key, mode, fill_value)

    def set(self, values: Any, /, *, mode: ModeName = "raise") -> Array:
        """Replace the selection. With repeated indices the last value wins."""
        return self._planned(plan_set, "set", values, mode)

    def add(self, values: Any, /, *, mode: ModeName = "raise") -> Array:
        """Add `values`, as `np.add.at` does."""
        return self._planned(plan_add, "add", values, mode)

    def subtract(self, values: Any, /, *, mode: ModeName = "raise") -> Array:
        """Subtract `values`."""
        return _update(self._x, self._key, values, "subtract", mode)

    def multiply(self, values: Any, /, *, mode: ModeName = "raise") -> Array:
        """Multiply by `values`."""
        return self._planned(plan_multiply, "multiply", values, mode)

    def divide(self, values: Any, /, *, mode: ModeName = "raise") -> Array:
        """Divide by `values`; for a repeated index, once by their product, which cannot overflow."""
        return _update(self._x, self._key, values, "divide", mode)

    def min(self, values: Any, /, *, mode: ModeName = "raise") -> Array:
        """Keep the least value. NaN wins, as in `np.minimum.at`."""
        return self._planned(plan_min, "min", values, mode)

    def max(self, values: Any, /, *, mode: ModeName = "raise") -> Array:
        """Keep the greatest value. NaN wins, as in `np.maximum.at`."""
        return self._planned(plan_max, "max", values, mode)

    minimum = min
    maximum = max


class At:
    """`x.at`. Index it with any key to get a `Selection`."""

    __slots__ = ("_x",)

    def __init__(self, x: mx.array) -> None:
        self._x = x

    def __getitem__(self, key: Any, /) -> Selection:
        return Selection(self._x, key)
