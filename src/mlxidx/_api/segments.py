"""Reductions of the rows that share an id."""

import operator
from typing import Any, Literal

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base import dtypes
from mlxidx._base.axes import MAX_EXTENT
from mlxidx._base.convert import cast, common, to_numpy
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._indexing.bounds import ModeName, read_mode
from mlxidx._ops.elementwise.complex64 import join
from mlxidx._ops.ordering import segments
from mlxidx._ops.reductions.moments import as_floating


def _check_real(name: str, dtype: Any) -> None:
    if (dtype := dtypes.as_dtype(dtype)) in dtypes.COMPLEX:
        raise TypeError(f"{name} must be real, not {dtypes.name_of(dtype)}")


def _vector(name: str, index: mx.array) -> mx.array:
    if index.ndim != 1:
        raise ValueError(f"{name} must have one axis, but its shape is {index.shape}")
    if index.dtype not in dtypes.INTEGRAL and index.size:
        raise TypeError(f"{name} must hold integers, not {dtypes.name_of(index.dtype)}")
    return index if index.size else mx.zeros((0,), mx.int64)


def _entries(values: mx.array, ids: mx.array, size: int, rows: mx.array | None, mode: ModeName) -> segments.Entries:
    ids, rows, size = _vector("ids", ids), None if rows is None else _vector("rows", rows), operator.index(size)
    if not 0 <= size < MAX_EXTENT:
        raise ValueError(f"size must be from 0 to {MAX_EXTENT - 1}, not {size}")
    if values.ndim == 0:
        raise ValueError("values must have an axis to reduce along, but it is 0-d")
    if len(ids) != len(listed := values if rows is None else rows):
        raise ValueError(f"there are {len(ids)} ids for {len(listed)} {'values' if rows is None else 'rows'}")
    return segments.entries_of(ids, size, rows, len(values), read_mode(mode))  # Waits.


def _check_operands(values: Any, reduce: str, weights: Any) -> None:
    if reduce not in ("sum", "mean", "min", "max"):
        raise ValueError(f"reduce must be 'sum', 'mean', 'min' or 'max', not {reduce!r}")
    if reduce in ("min", "max"):
        _check_real(f"for reduce={reduce!r}, values", values.dtype)
    if weights is not None:
        _check_real("weights", weights.dtype)


def _reduce_complex128(values: Any, ids: Any, size: int, **options: Any) -> NDArray[Any]:
    weights, values = options.get("weights"), np.asarray(values, np.complex128)
    _check_operands(values, options.get("reduce", "sum"), None if weights is None else np.asarray(weights))
    parts = [to_numpy(segment_reduce(part, ids, size, **options)) for part in (values.real, values.imag)]
    return np.stack(parts, -1).view(np.complex128)[..., 0]


@public
@complex128_by(_reduce_complex128)
def segment_reduce(
    values: ArrayLike,
    ids: ArrayLike,
    size: int,
    *,
    reduce: Literal["sum", "mean", "min", "max"] = "sum",
    rows: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    mode: ModeName = "raise",
) -> mx.array:
    """Reduce the entries that share an id: `result[s]` combines `values[rows[e]] * weights[e]` where `ids[e] == s`.

    The result and its derivatives repeat bit for bit. The first use of `ids` and `rows` waits for them.

    Args:
        values: An array with a row for each entry, or with `rows` a table of rows.
        ids: A vector of integers in any order: the segment of each entry.
        size: The number of segments.
        reduce: "sum", "mean", "min" or "max". A mean divides by the number of entries. An empty segment gives 0 for
            the first two, and else the dtype's greatest or least value, which for floats is infinite.
        rows: The row of `values` that each entry reads. A sum does not build `values[rows]`.
        weights: Real factors, one for each entry, or of any longer front part of the shape of `values[rows]`.
        mode: What an id or a row out of range does, as in `.at`: "raise", "wrap", "clip" or "drop".

    Returns:
        An array with `size` rows like those of `values`. A sum of bools is int64, and a mean of integers is floating.

    Raises:
        IndexError: An id or a row is out of range, in mode "raise".
        TypeError: `ids` or `rows` hold no integers, or weights or the values of an extreme are complex.
        ValueError: The shapes do not agree, or `size`, `reduce` or `mode` is invalid.

    Example:
        >>> xp.segment_reduce([[1, 2], [3, 4]], [0, 2, 0], 3, rows=[0, 1, 1]).tolist()
        [[4, 6], [0, 0], [3, 4]]
    """
    _check_operands(values, reduce, weights)
    entries = _entries(values, ids, size, rows, mode)  # Waits.
    if weights is not None:
        shape = entries.total, *values.shape[1:]
        if weights.ndim == 0 or weights.shape != shape[: weights.ndim]:
            raise ValueError(f"the shape of weights, {weights.shape}, must be a front part of {shape}")

    def real(part: mx.array) -> mx.array:
        part = as_floating(part) if reduce == "mean" else part
        part = cast(part, mx.int64) if part.dtype == mx.bool_ and (reduce == "sum" or weights is not None) else part
        part, scales = (part, None) if weights is None else common(part, weights)
        return segments.reduce(part, scales, entries, None if reduce == "mean" else reduce)

    if values.dtype != mx.complex64:
        return real(values)
    if weights is not None:
        weights = mx.real(common(values, weights)[1])  # With float64 weights the result is complex128.
    return join(real(mx.real(values)), real(mx.imag(values)))


@public
@complex128_by(lambda values, *_, **__: _check_real("values", np.asarray(values).dtype))
def segment_softmax(values: ArrayLike, ids: ArrayLike, size: int, *, mode: ModeName = "raise") -> mx.array:
    """The softmax of the real `values` along their first axis, among the entries that share an id.

    Args:
        values: An array with a row for each entry. The result has its shape.
        ids: A vector of integers in any order: the segment of each entry.
        size: The number of segments.
        mode: What an id out of range does, as in `segment_reduce`. An entry that is dropped gives 0.

    Raises:
        IndexError: An id is out of range, in mode "raise".
        TypeError: `ids` holds no integers, or `values` is complex.
        ValueError: The shapes do not agree, or `size` or `mode` is invalid.

    Example:
        >>> xp.segment_softmax([1.0, 5.0, 1.0], [0, 1, 0], 2).tolist()
        [0.5, 1.0, 0.5]
    """
    _check_real("values", values.dtype)
    return segments.softmax(as_floating(values), _entries(values, ids, size, None, mode))  # Waits.
