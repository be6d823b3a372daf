"""Functions that find, count or convert indices. Every index they return is int64."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.axes import Shape, as_shape, integers
from mlxidx._base.convert import cast, from_numpy, scalar
from mlxidx._base.device import check_size
from mlxidx._boundary.markers import ArrayLike, Unconverted
from mlxidx._boundary.public import complex128_by, public
from mlxidx._indexing import bounds, compaction, facts
from mlxidx._indexing.access import broadcast_indices
from mlxidx._indexing.bounds import require_within
from mlxidx._indexing.key import index_array, integer_array
from mlxidx._indexing.primitives import histogram, scatter_add
from mlxidx._indexing.rows import unravel
from mlxidx._indexing.spec import IndexSpec, linear_positions
from mlxidx._mlx.tracing import require_values

_Mode: TypeAlias = Literal["raise", "wrap", "clip"]


def _nonzero_of_complex128(x: Any, **options: Any) -> Any:
    return nonzero(x != 0, **options)


@public
@complex128_by(_nonzero_of_complex128)
def nonzero(
    x: ArrayLike, /, *, size: int | None = None, fill_value: int | Sequence[int] | None = None
) -> tuple[mx.array, ...]:
    """The indices of the nonzero elements, one array for each axis. Waits for their number, unless `size` is given.

    Args:
        x: An array with at least one axis.
        size: Cut or pad the result to this length. `compile` and `vmap` can then trace the call.
        fill_value: The padding: one index, or one for each axis. By default 0.

    Raises:
        ValueError: `x` is 0-d, `fill_value` does not fit its axes, or it is traced and no `size` is given.

    Example:
        >>> xp.nonzero([0, 5, 0, 7], size=3, fill_value=-1)[0].tolist()
        [1, 3, -1]
    """
    if x.ndim == 0:
        raise ValueError("nonzero takes at least one axis; reshape the 0-d array first")
    mask = cast(x, mx.bool_)
    if size is None:
        return compaction.coordinates(mask)
    fills = integers(0 if fill_value is None else fill_value)
    if len(fills) not in (1, x.ndim):
        raise ValueError(f"fill_value has {len(fills)} entries; give 1, or {x.ndim} for the axes")
    check_size((operator.index(size),), mx.int64)
    found = compaction.first_positions(mask, operator.index(size))
    coordinates = unravel(found, tuple(max(extent, 1) for extent in x.shape))
    return tuple(
        mx.where(found < 0, scalar(fill, mx.int64), index)
        for fill, index in zip(fills * x.ndim, coordinates, strict=False)
    )


@public
def flatnonzero(a: ArrayLike) -> mx.array:
    """The positions of the nonzero elements in the flattened array. Waits for their number."""
    return compaction.positions(cast(a, mx.bool_))


@public
def argwhere(a: ArrayLike) -> mx.array:
    """The indices of the nonzero elements, one row for each. Waits for their number."""
    mask = cast(a, mx.bool_)
    if a.ndim == 0:
        return mx.zeros((compaction.positions(mask).size, 0), mx.int64)
    return mx.stack(list(compaction.coordinates(mask)), axis=1)


def _require_within(index: mx.array, length: int) -> None:
    require_within(index, 0, length - 1, lambda value: ValueError(f"index {value} is out of bounds for size {length}"))


def _negative_bin(value: int) -> ValueError:
    return ValueError(f"bincount takes no negative number, but got {value}")


def _bincount_by_parts(x: Any, weights: Any, *args: Any, **options: Any) -> Any:
    """NumPy's own takes no complex weights."""
    parts = [np.asarray(bincount(x, part(weights), *args, **options)) for part in (np.real, np.imag)]
    return np.stack(parts, axis=-1).view(np.complex128)[:, 0]


@public
@complex128_by(_bincount_by_parts)
def bincount(
    x: Unconverted, /, weights: ArrayLike | None = None, minlength: int = 0, *, length: int | None = None
) -> mx.array:
    """Count each non-negative integer in a vector, or sum its weights. Waits for the least and the greatest.

    Args:
        x: A vector of integers.
        weights: One for each entry. Floats keep their dtype, and integers give float64, as in NumPy.
        minlength: The least number of bins.
        length: The exact number of bins. Greater numbers are dropped, and `compile` and `vmap` can trace the call.

    Raises:
        TypeError: `x` holds floats.
        ValueError: An entry is negative, the shapes differ, or `x` is traced and no `length` is given.

    Example:
        >>> xp.bincount([0, 2, 2, 9], length=3).tolist()
        [1, 0, 2]
    """
    bins = integer_array(x)
    if bins.ndim != 1 or (weights is not None and weights.shape != bins.shape):
        shapes = bins.shape if weights is None else f"{bins.shape} and {weights.shape}"
        raise ValueError(f"bincount takes a vector, and weights of the same shape, not {shapes}")
    shape = as_shape(operator.index(minlength if length is None else length))
    if length is None:
        require_values(bins, "bincount", "pass length=")  # Waits.
        _, most = (bins.size and facts.value_range(bins)) or (0, -1)
        shape = (max(most + 1, *shape),)
    require_within(bins, 0, 2**64 - 1, _negative_bin)  # Waits.
    check_size(shape, mx.int64)
    spec = IndexSpec(0, "trusted" if length is None else "fill")
    if weights is None and length is None:
        return cast(histogram(bins, *shape), mx.int64)
    if weights is None:
        return cast(scatter_add(mx.zeros(shape, mx.uint32), [bins], mx.array(1, mx.uint32), spec), mx.int64)
    weights = weights if weights.dtype in dtypes.INEXACT else cast(weights, mx.float64)
    return scatter_add(mx.zeros(shape, weights.dtype), [bins], weights, spec)


def _in_order(items: Sequence[Any], order: str) -> tuple[Any, ...]:
    """`items`, one for each axis, with the slowest axis first."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    return tuple(items) if order == "C" else tuple(reversed(items))


def _dimensions(shape: Any) -> Shape:
    """A shape that only describes an array, so that its axes may be longer than MLX's."""
    lengths = integers(shape)
    if min(lengths, default=0) < 0 or math.prod(lengths) >= 2**63:
        raise ValueError(f"shape {lengths} must have no negative length and fewer than 2**63 elements")
    return lengths


@public
def unravel_index(
    indices: Unconverted, shape: int | Sequence[int], order: Literal["C", "F"] = "C"
) -> tuple[mx.array, ...]:
    """Turn flat positions in an array of `shape` into one index array for each axis. Waits to check them."""
    positions, lengths = integer_array(indices), _dimensions(shape)
    _require_within(positions, math.prod(lengths))
    coordinates = unravel(cast(positions, mx.int64), _in_order([max(n, 1) for n in lengths], order))
    return _in_order(coordinates[: len(lengths)], order)


@public
def ravel_multi_index(
    multi_index: Unconverted,
    dims: int | Sequence[int],
    mode: _Mode | Sequence[_Mode] = "raise",
    order: Literal["C", "F"] = "C",
) -> mx.array:
    """Turn one index array for each axis into flat positions. `mode` is "raise", "wrap" or "clip", or one each."""
    indices, lengths = [integer_array(index) for index in multi_index], _dimensions(dims)
    modes = [mode] * len(lengths) if isinstance(mode, str) else list(mode)
    if not len(indices) == len(modes) == len(lengths) > 0:
        raise ValueError(f"got {len(indices)} index arrays and {len(modes)} modes for {len(lengths)} axes")
    if not set(modes) <= {"raise", "wrap", "clip"}:
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    resolved = []
    for index, length, choice in zip(broadcast_indices(indices, ValueError), lengths, modes, strict=True):
        if choice == "raise" or length == 0:
            _require_within(index, length)
        resolved.append(bounds.resolve(index, max(length, 1), "wrap" if choice == "wrap" else "clip"))
    return linear_positions(_in_order(resolved, order), _in_order(lengths, order), "trusted")


@public
def ix_(*args: Unconverted) -> tuple[mx.array, ...]:
    """Shape vectors of indices or booleans so that together they select a block."""
    grids = []
    for axis, arg in enumerate(args):
        index = index_array(arg)
        if index.ndim != 1:
            raise ValueError(f"each argument of ix_ must have one axis, not shape {index.shape}")
        if index.dtype == mx.uint64:
            index = mx.minimum(index, 2**63 - 1)  # Still out of range, and not negative.
        index = compaction.positions(index) if index.dtype == mx.bool_ else cast(index, mx.int64)
        grids.append(mx.reshape(index, [index.size if other == axis else 1 for other in range(len(args))]))
    return tuple(grids)


def _triangle(function: Any, n: int, k: int, m: int | None) -> tuple[mx.array, ...]:
    shape = as_shape((n, n if m is None else m))
    check_size(shape, mx.int64)
    return tuple(from_numpy(index, mx.int64) for index in function(shape[0], operator.index(k), shape[1]))


@public
def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[mx.array, ...]:
    """The rows and columns of an `n` by `m` matrix on and below diagonal `k`."""
    return _triangle(np.tril_indices, n, k, m)


@public
def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[mx.array, ...]:
    """The rows and columns of an `n` by `m` matrix on and above diagonal `k`."""
    return _triangle(np.triu_indices, n, k, m)
