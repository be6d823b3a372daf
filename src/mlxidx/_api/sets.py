"""The standard's set functions. Distinct values come sorted, and each NaN is distinct."""

import operator
from typing import NamedTuple

import mlx.core as mx
import numpy as np

from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.convert import as_array, cast
from mlxidx._boundary.markers import (
    ArrayLike,
    Operand,
)
from mlxidx._boundary.public import complex128_by, public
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


@public
def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """The distinct values, where each first occurs, the index of each element's value, and the counts."""
    return UniqueAllResult._make(unique(x, Wanted(first=True, inverse=True, counts=True)))


@public
def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The distinct values, and how often each occurs."""
    return UniqueCountsResult._make(unique(x, Wanted(counts=True)))


@public
def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The distinct values, and for each element the index of its value."""
    return UniqueInverseResult._make(unique(x, Wanted(inverse=True)))


@public
@complex128_by(lambda x: np.unique(x, equal_nan=False))
def unique_values(x: ArrayLike, /) -> mx.array:
    """The distinct values. Like the other `unique_*` functions, this waits for their number."""
    return unique(x, Wanted())[0]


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
