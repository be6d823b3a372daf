"""NumPy's `unique`, its operations on sets, and its sorts by several keys. The set routines wait for their lengths."""

import math
from typing import Any, Final, Literal, overload

import mlx.core as mx

from mlxidx._api import manipulation, sets
from mlxidx._api.creation import arange, zeros
from mlxidx._api.data_types import result_type
from mlxidx._api.elementwise.comparison import clip, isnan
from mlxidx._api.indexing import take, take_along_axis
from mlxidx._api.interchange import asarray
from mlxidx._api.searching import searchsorted
from mlxidx._api.sorting import argsort, sort
from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion
from mlxidx._base.axes import is_several, single_axis
from mlxidx._base.dtypes import DType

_DOUBLE: Final[dict[DType, DType]] = {mx.float32: mx.float64, mx.complex64: dtypes.complex128}


def lexsort(keys: Any, axis: int = -1) -> Array:
    """The indices of a stable sort by several keys of one shape, of which the last decides first."""
    columns = [asarray(key) for key in keys] if is_several(keys) else []
    if not columns:
        raise TypeError("lexsort needs a sequence of at least 1 key")
    if len(shapes := {key.shape for key in columns}) > 1:
        raise ValueError(f"all keys must have one shape, not {sorted(shapes)}")
    if not columns[0].ndim:
        single_axis(axis, 1)
        return zeros((), dtype=mx.int64)[()]
    order = argsort(columns[0], axis=axis)
    for key in columns[1:]:
        order = take_along_axis(order, argsort(take_along_axis(key, order, axis=axis), axis=axis), axis=axis)
    return order


def sort_complex(a: Any) -> Array:
    """A sorted copy, by real and then imaginary part, in a complex dtype."""
    x = asarray(a)
    fits_single = x.dtype == mx.complex64 or (x.dtype in dtypes.INTEGRAL and x.itemsize <= 2)
    return asarray(sort(x), dtype=mx.complex64 if fits_single else promotion.promote(x.dtype, dtypes.default_complex()))


def _distinct(x: Array, index: bool, inverse: bool, counts: bool, equal_nan: bool = True) -> dict[str, Array]:
    """The fields of the cheapest `unique_*` function that has all that is asked for."""
    if index or (inverse and counts):
        found = sets.unique_all(x)._asdict()
    elif inverse or counts:
        found = (sets.unique_inverse if inverse else sets.unique_counts)(x)._asdict()
    else:
        found = {"values": sets.unique_values(x)}
    values = found["values"]
    if not (equal_nan and x.dtype in dtypes.INEXACT and len(values) > 1 and isnan(values[-2])):  # Waits.
        return found
    first_nan = int((values == values).sum())  # Waits.
    for name, part in found.items():
        found[name] = clip(part, None, first_nan) if name == "inverse_indices" else part[: first_nan + 1].copy()
    if "counts" in found:
        found["counts"][-1] = len(values) - first_nan
    return found


def _row_keys(rows: Array) -> Array:
    """An integer for each row, in the order of the rows, and the same only for equal rows.

    Each round ranks all entries and packs as many ranks as fit into one integer, so wide rows take few sorts.
    """
    if rows.dtype in dtypes.INEXACT and isnan(rows).any():  # Waits.
        # NaN ties with NaN in the order, but a row that holds one equals no other.
        ranks = _distinct(rows, False, True, False)["inverse_indices"]
        rows = manipulation.concat([ranks, (isnan(rows).any(1) * arange(len(rows)))[:, None]], axis=1)
    while rows.shape[1] > 1 and len(rows):
        values, ranks = sets.unique_inverse(rows)  # Waits.
        bits = len(values).bit_length()
        digits = min(max(63 // bits, 2), rows.shape[1])
        padded = manipulation.concat([ranks, zeros((len(rows), -rows.shape[1] % digits), dtype=mx.int64)], axis=1)
        groups = manipulation.reshape(padded, (len(rows), -1, digits))
        rows = groups[..., 0]
        for digit in range(1, digits):
            rows = rows * len(values) + groups[..., digit]
    return rows[:, 0] if rows.shape[1] else zeros(len(rows), dtype=mx.int64)


@overload
def unique(
    ar: Any, return_index: Literal[False] = False, return_inverse: Literal[False] = False,
    return_counts: Literal[False] = False, axis: int | None = None, *, equal_nan: bool = True, sorted: bool = True,
) -> Array: ...  # fmt: skip
@overload
def unique(
    ar: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False,
    axis: int | None = None, *, equal_nan: bool = True, sorted: bool = True,
) -> Any: ...  # fmt: skip
def unique(
    ar: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False,
    axis: int | None = None, *, equal_nan: bool = True, sorted: bool = True,
) -> Any:  # fmt: skip
    """The distinct values, or slices along `axis`, and what else is asked for. They are sorted whatever `sorted` is."""
    x = asarray(ar)
    axis = None if axis is None else single_axis(axis, x.ndim)
    if axis is None or x.ndim == 1:
        found = _distinct(x, return_index, return_inverse, return_counts, equal_nan)
    else:
        slices = manipulation.moveaxis(x, axis, 0)
        rows = manipulation.reshape(slices, (len(slices), math.prod(slices.shape[1:])))
        found = sets.unique_all(_row_keys(rows))._asdict()
        found["values"] = take(x, found["indices"], axis=axis, mode="clip")
    wanted = {"values": True, "indices": return_index, "inverse_indices": return_inverse, "counts": return_counts}
    results = tuple(found[name] for name, is_wanted in wanted.items() if is_wanted)
    return results if len(results) > 1 else results[0]


def side_by_side(*given: Any) -> list[Array]:
    """Each as an array. A list is read again beside double precision, so that it keeps its digits."""
    arrays = [asarray(raw) for raw in given]
    if not any(x.dtype in (mx.float64, dtypes.complex128) for x in arrays):
        return arrays
    return [
        asarray(raw, dtype=_DOUBLE[x.dtype]) if x.dtype in _DOUBLE and not hasattr(raw, "dtype") else x
        for raw, x in zip(given, arrays, strict=True)
    ]


def _pair(ar1: Any, ar2: Any) -> list[Array]:
    """Both as vectors."""
    return [manipulation.reshape(x, (-1,)) for x in side_by_side(ar1, ar2)]


def union1d(ar1: Any, ar2: Any) -> Array:
    """The sorted values that are in either array."""
    return unique(manipulation.concat(_pair(ar1, ar2)))


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """The sorted values that are in both arrays, and with `return_indices` where each first occurs in each.

    They are compared before they are promoted. uint64 with a signed dtype gives int64, which holds all that both have.
    """
    x, y = vectors = _pair(ar1, ar2)
    found = [sets.unique_all(vector) for vector in vectors] if return_indices else []
    first, second = [part.values for part in found] or [sort(v) if assume_unique else unique(v) for v in vectors]
    shared = first[sets.isin(first, second)]
    places = [take(part.indices, searchsorted(part.values, shared), mode="clip") for part in found]
    is_mixed = {x.dtype, y.dtype} <= dtypes.INTEGRAL and promotion.may_round_integers(x.dtype, y.dtype)
    shared = asarray(shared, dtype=mx.int64 if is_mixed else result_type(x, y))
    return (shared, *places) if return_indices else shared


def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The sorted values that are in exactly one of the arrays."""
    merged = sort(manipulation.concat([x if assume_unique else unique(x) for x in _pair(ar1, ar2)]))
    repeats = merged[:-1] == merged[1:]
    edge = zeros(min(len(merged), 1), dtype=mx.bool_)
    return merged[~(manipulation.concat([edge, repeats]) | manipulation.concat([repeats, edge]))]


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The values of `ar1` that are not in `ar2`: sorted, or with `assume_unique` in their order."""
    x, others = _pair(ar1, ar2)
    x = x if assume_unique else unique(x)
    return x[sets.isin(x, others, invert=True)]
