"""The standard's set functions. Distinct values come sorted, and each NaN is distinct."""

import operator
from collections.abc import Callable
from itertools import compress
from typing import Any, Final, NamedTuple

import mlx.core as mx
import numpy as np

from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.convert import as_array, cast
from mlxidx._base.device import check_size
from mlxidx._boundary.markers import (
    ArrayLike,
    Operand,
    Unconverted,
)
from mlxidx._boundary.public import complex128_by, public
from mlxidx._indexing.access import read_fill
from mlxidx._ops.elementwise.comparison import compare, lack_exact_dtype, searchable
from mlxidx._ops.ordering.sets import Wanted, is_member, unique


class UniqueAllResult(NamedTuple):
    """What `unique_all` returns."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns."""

    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns."""

    values: Array
    inverse_indices: Array


def _unique(x: mx.array, wanted: Wanted, size: int | None, fill_value: Any) -> list[mx.array]:
    if size is None:
        return unique(x, wanted)
    check_size((operator.index(size),), mx.int64)
    return unique(x, wanted, operator.index(size), read_fill(fill_value, x.dtype))


def _on_host(wanted: Wanted, make: Callable[[list[Any]], Any]) -> Callable[..., Any]:
    """NumPy's `unique`, with `size` and `fill_value`."""

    def counterpart(x: Any, size: int | None = None, fill_value: Any = None) -> Any:
        values, first, inverse, counts = np.unique(x, True, True, True, equal_nan=False)
        if size is not None:
            check_size((operator.index(size),), dtypes.complex128)
            least, place = (values[0], first[0]) if x.size else (0, 0)
            fill = least if fill_value is None else fill_value
            values, first, counts = (
                np.concatenate([part[:size], np.full(max(size - part.size, 0), padding, part.dtype)])
                for part, padding in [
                    (values, fill),
                    (first, place),
                    (counts, 0),
                ]
            )
        return make([values, *compress([first, inverse, counts], wanted)])

    return counterpart


_ALL: Final = Wanted(first=True, inverse=True, counts=True)
_COUNTS: Final = Wanted(counts=True)
_INVERSE: Final = Wanted(inverse=True)


@public
@complex128_by(_on_host(_ALL, UniqueAllResult._make))
def unique_all(x: ArrayLike, /, *, size: int | None = None, fill_value: Unconverted = None) -> UniqueAllResult:
    """The distinct values, where each first occurs, the index of each element's value, and the counts.

    The arguments and errors are those of `unique_values`.
    """
    return UniqueAllResult._make(_unique(x, _ALL, size, fill_value))


@public
@complex128_by(_on_host(_COUNTS, UniqueCountsResult._make))
def unique_counts(x: ArrayLike, /, *, size: int | None = None, fill_value: Unconverted = None) -> UniqueCountsResult:
    """The distinct values, and how often each occurs. The arguments are those of `unique_values`."""
    return UniqueCountsResult._make(_unique(x, _COUNTS, size, fill_value))


@public
@complex128_by(_on_host(_INVERSE, UniqueInverseResult._make))
def unique_inverse(x: ArrayLike, /, *, size: int | None = None, fill_value: Unconverted = None) -> UniqueInverseResult:
    """The distinct values, and for each element the index of its value. See `unique_values` for the rest."""
    return UniqueInverseResult._make(_unique(x, _INVERSE, size, fill_value))


@public
@complex128_by(_on_host(Wanted(), operator.itemgetter(0)))
def unique_values(x: ArrayLike, /, *, size: int | None = None, fill_value: Unconverted = None) -> mx.array:
    """The distinct values, sorted. Each NaN is distinct. Waits for their number, unless `size` is given.

    Args:
        x: An array of any shape.
        size: Cut or pad the values to this length. `compile` and `vmap` can then trace the call. In the other
            `unique_*` functions the padding has the count 0 and the least value's index, and the inverse indices are
            never cut, so they may point past the end.
        fill_value: The padding, by default the least value.

    Raises:
        ValueError: `size` is negative, or `x` is traced and no `size` is given.

    Example:
        >>> xp.unique_values([3, 1, 3], size=3, fill_value=-1).tolist()
        [1, 3, -1]
    """
    return _unique(x, Wanted(), size, fill_value)[0]


def _is_integral(x: Operand) -> bool:
    return x.dtype in dtypes.INTEGRAL if isinstance(x, mx.array) else isinstance(x, int) and not isinstance(x, bool)


@public
def isin(
    x1: Operand, x2: Operand, /, assume_unique: bool = False, invert: bool = False, *, kind: str | None = None
) -> mx.array:
    """Whether each element of `x1` occurs in `x2`. Integers of any two dtypes compare exactly.

    `assume_unique` and `kind` are NumPy's hints at a method. One method serves for all, with the same result.
    """
    if kind not in (None, "sort", "table"):
        raise ValueError(f"kind must be None, 'sort' or 'table', not {kind!r}")
    if (_is_integral(x1) and _is_integral(x2)) or lack_exact_dtype(x1, x2):
        x, members = as_array(x1), as_array(x2)
        converted = cast(x, members.dtype)
        found = is_member(converted, members)
        if x.dtype != members.dtype:  # A value that the conversion changed is no member.
            found &= compare(operator.eq, converted, x)
    else:
        found = is_member(*searchable(x1, x2))
    return ~found if invert else found
