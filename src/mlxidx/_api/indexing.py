"""`take`, `put` and their relatives.

`mode` says what an index out of range does. "raise" raises IndexError before anything is written, and so
waits for indices whose range is not yet known. "wrap" and "clip" are NumPy's. "fill" reads `fill_value`, and "drop"
skips the write. These never wait for the indices.
"""

import math
import operator
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Final

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._api import by_position
from mlxidx._api.options import stored
from mlxidx._array import indexed, views
from mlxidx._array.array import Array, wrap
from mlxidx._base.axes import MAX_EXTENT, Shape, single_axis
from mlxidx._base.convert import as_array, cast
from mlxidx._base.device import check_size
from mlxidx._base.promotion import Scalar
from mlxidx._boundary.markers import ArrayLike, Target, Unconverted
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.thin import thin
from mlxidx._indexing import bounds, compaction, dispatch, facts
from mlxidx._indexing.access import read_fill
from mlxidx._indexing.bounds import Mode, ModeName, read_mode, require_within
from mlxidx._indexing.key import holds_integers, index_array, integer_array
from mlxidx._indexing.primitives import gather, scatter_add, scatter_set
from mlxidx._indexing.rows import unravel, with_grids
from mlxidx._indexing.scan import running_sum
from mlxidx._indexing.spec import IndexSpec, settle
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.tracing import require_values

_Access = tuple[mx.array, list[mx.array], IndexSpec]
_spec: Final = lru_cache(IndexSpec)  # A third of the time that it takes to make one.


def _on_axis(x: mx.array, indices: mx.array, axis: int | None, mode: Mode) -> _Access:
    if axis is not None:
        return x if x.ndim else mx.flatten(x), [indices], _spec(single_axis(axis, x.ndim or 1), mode)
    if x.ndim == 1:
        return x, [indices], _spec(0, mode)
    if x.size <= MAX_EXTENT and (x.nbytes < dispatch.LARGE_BYTES or not dispatch.is_sparse(indices.size, x.size)):
        return facts.inherit(mx.flatten(x), x), [indices], _spec(0, mode)
    # To flatten x might copy it, or give too long an axis. So the flat index is split over the axes.
    mode = settle([indices], (x.size,), [0], mode)  # Waits.
    positions = bounds.resolve(unwrap(indices), x.size, mode)
    first, *others = unravel(positions, x.shape)
    if mode != "fill":
        return x, [first, *others], _spec(0, "trusted")
    return x, [mx.where(positions < 0, x.shape[0], first), *others], _spec(0, "fill")


def _along_axis(x: mx.array, indices: Any, axis: int | None, mode: Mode) -> _Access:
    index = indices if holds_integers(indices) else index_array(indices)
    if code(index.dtype) not in facts.INTEGRAL:
        raise IndexError("indices must be integers, not bool")
    ndim = 1 if axis is None else x.ndim
    if index.ndim != ndim:
        raise ValueError(f"indices has {index.ndim} axes, but must have {ndim}, like the array")
    if axis is None:
        return _on_axis(x, index, None, mode)
    axis = single_axis(axis, ndim)
    if _broadcasts_along(index.shape, x.shape, axis):
        return x, [index], _spec(axis, mode, True)
    # x itself is broadcast, or the shapes do not fit.
    grids = with_grids(index, axis, x.shape)
    for other, grid in enumerate(grids):
        if other != axis:
            facts.note(grid, 0, x.shape[other] - 1)
    return x, grids, _spec(0, mode)


@lru_cache(maxsize=1024)
def _broadcasts_along(index_shape: Shape, shape: Shape, axis: int) -> bool:
    return all(have in (shape[other], 1) for other, have in enumerate(index_shape) if other != axis)


def _read_by_position(
    along: bool, x: Any, indices: Any, axis: int | None, mode: ModeName, fill_value: Any
) -> NDArray[Any]:
    def select(places: Any, fill_value: int) -> Array:
        return (_take_along_axis if along else _take)(places, indices, axis, mode, fill_value)

    return by_position.read(select, x, fill_value=fill_value)


@thin
@complex128_by(partial(_read_by_position, False))
def _take(x: ArrayLike, indices: Unconverted, axis: int | None, mode: ModeName, fill_value: Scalar | None) -> mx.array:
    index = indices if holds_integers(indices) else integer_array(indices)
    indexed.note_read(x)
    return gather(*_on_axis(x, index, axis, read_mode(mode)), read_fill(fill_value, x.dtype))


def _again(x: Any, indices: Any, axis: Any, mode: Any, fill_value: Any, along: bool) -> Array | None:
    """The result, if a call with such arguments has been checked and planned before."""
    if type(x) is Array and type(axis) is int and mode == "raise" and fill_value is None and -x.ndim <= axis:
        picked = indexed.read_again(x, (indices,), _spec(axis + x.ndim if axis < 0 else axis, "raise", along))
        return None if picked is None else wrap(picked)
    return None


def take(
    x: Any,
    /,
    indices: Any,
    axis: int | None = None,
    out: Any = None,
    mode: ModeName = "raise",
    *,
    fill_value: Scalar | None = None,
) -> Array:
    """Select entries along an axis, or from the flattened array.

    Args:
        x: The array to read.
        indices: Integers of any dtype and shape, which takes the place of `axis`. A negative one counts from the end.
        axis: The axis to select along, or None to flatten `x`.
        out: An array to write the result to.
        mode: What an index out of range does: "raise", "wrap", "clip" or "fill". Only "raise" waits for `indices`.
            With "clip" a negative index is 0, as in NumPy.
        fill_value: What "fill" reads. By default NaN, True, the least signed or the greatest unsigned integer.

    Raises:
        IndexError: An index is out of range in mode "raise", or `axis` is.
        TypeError: `indices` holds floats.
        ValueError: `mode` is unknown.

    Example:
        >>> xp.take([10, 20, 30], [2, 5], mode="fill", fill_value=0).tolist()
        [30, 0]
    """
    if out is not None:
        return stored(take(x, indices, axis, None, mode, fill_value=fill_value), out)
    picked = _again(x, indices, 0 if axis is None and getattr(x, "ndim", 0) == 1 else axis, mode, fill_value, False)
    return _take(x, indices, axis, mode, fill_value) if picked is None else picked


@thin
@complex128_by(partial(_read_by_position, True))
def _take_along_axis(
    x: ArrayLike, indices: Unconverted, axis: int | None, mode: ModeName, fill_value: Scalar | None
) -> mx.array:
    indexed.note_read(x)
    return gather(*_along_axis(x, indices, axis, read_mode(mode)), read_fill(fill_value, x.dtype))


def take_along_axis(
    x: Any, indices: Any, /, axis: int | None = -1, *, mode: ModeName = "raise", fill_value: Scalar | None = None
) -> Array:
    """Select with one index for each element of the result, such as those of `argsort`.

    Args:
        x: The array to read.
        indices: Integers with as many axes as `x`. The two broadcast on all axes but `axis`.
        axis: The axis that the indices run along, or None to flatten `x`.
        mode: As for `take`.
        fill_value: As for `take`.

    Raises:
        IndexError: An index is out of range in mode "raise" or is no integer, or the shapes do not broadcast.
        ValueError: `indices` has another number of axes than `x`.

    Example:
        >>> xp.take_along_axis([[1, 2], [3, 4]], [[1], [0]]).tolist()
        [[2], [3]]
    """
    picked = _again(x, indices, axis, mode, fill_value, True)
    return _take_along_axis(x, indices, axis, mode, fill_value) if picked is None else picked


def _put_by_position(along: bool, x: NDArray[Any], indices: Any, values: Any, *args: Any, **kwargs: Any) -> None:
    function: Callable[..., None] = put_along_axis if along else put
    values = np.asarray(values, x.dtype)
    sources = wrap(mx.full(x.shape, -1, mx.int64))
    function(sources, indices, by_position.positions_like(values), *args, **kwargs)
    by_position.write(x, sources, values)


def cycled(values: mx.array, count: int) -> mx.array:
    """`values` flattened, and repeated or cut to `count`. A single value becomes 0-d."""
    if values.size == 1:
        return mx.reshape(values, ())
    return mx.tile(mx.flatten(values), -(-count // values.size))[:count]


def _store(target: mx.array, access: _Access, values: mx.array) -> None:
    x, indices, spec = access
    if x is target:
        indexed.store(target, indices, values, spec)
    else:
        views.assign(target, (), mx.reshape(scatter_set(x, indices, values, spec), target.shape))


def _readable(target: mx.array) -> mx.array:
    """The user's own array if it can be read as it is, so that a write finds its root."""
    return target if type(target) in facts.READ_AS_THEY_ARE else unwrap(target)


@public
@complex128_by(partial(_put_by_position, False))
def put(
    x: Target,
    /,
    indices: Unconverted,
    values: Unconverted,
    axis: int | ModeName | None = None,
    mode: ModeName = "raise",
) -> None:
    """Write `values` in place, where `take` would read. With repeated indices the last value wins.

    Args:
        x: The array to change, with its views.
        indices: As for `take`.
        values: Without an axis they are flattened and repeated as needed, as in NumPy. With one they must broadcast.
        axis: The axis to select along, or None for flat positions. A mode may stand here, where NumPy has it.
        mode: What an index out of range does: "raise", "wrap", "clip" or "drop".

    Raises:
        IndexError: An index is out of range in mode "raise". Nothing is written.
        TypeError: `x` is no array of MLX or mlxidx, or `indices` holds floats.
        ValueError: `values` do not broadcast, or `x` is read-only.

    Example:
        >>> x = xp.zeros(3, dtype=xp.int64)
        >>> xp.put(x, [0, 0, 9], [1, 2, 3], mode="drop")
        >>> x.tolist()
        [2, 0, 0]
    """
    if isinstance(axis, str):
        return put(x, indices, values, None, axis)
    index, written = integer_array(indices), as_array(values, x.dtype)
    access = _on_axis(_readable(x), index, axis, read_mode(mode))
    if axis is None and written.shape != index.shape:
        if written.size == 0:
            return
        written = cycled(written, index.size)
        written = mx.reshape(written, index.shape) if written.ndim else written
    _store(x, access, written)


@public
@complex128_by(partial(_put_by_position, True))
def put_along_axis(
    x: Target, /, indices: Unconverted, values: Unconverted, axis: int | None, *, mode: ModeName = "raise"
) -> None:
    """Write `values` in place, where `take_along_axis` would read. With repeated indices the last value wins.

    Args:
        x: The array to change, with its views.
        indices: As for `take_along_axis`.
        values: They broadcast to the selection.
        axis: The axis that the indices run along, or None for flat positions.
        mode: As for `put`.

    Raises:
        IndexError: As for `take_along_axis`. Nothing is written.
        TypeError: `x` is no array of MLX or mlxidx.
        ValueError: `indices` has another number of axes than `x`, `values` do not broadcast, or `x` is read-only.

    Example:
        >>> x = xp.zeros((2, 2), dtype=xp.int64)
        >>> xp.put_along_axis(x, [[1], [0]], 7, axis=1)
        >>> x.tolist()
        [[0, 7], [7, 0]]
    """
    _store(x, _along_axis(_readable(x), indices, axis, read_mode(mode)), as_array(values, x.dtype))


@public
def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None) -> mx.array:
    """Select the entries along `axis` where the vector `condition` is true. Waits for their number."""
    if condition.ndim != 1:
        raise ValueError(f"condition must have one axis, not shape {condition.shape}")
    x, indices, spec = _on_axis(a, compaction.positions(cast(condition, mx.bool_)), axis, "raise")
    fits = condition.size <= math.prod(spec.lengths(x, indices))
    return gather(x, indices, spec._replace(mode="trusted") if fits else spec)


def _bad_count(count: int) -> ValueError:
    return ValueError(f"repeats holds {count}; the range is 0 to {MAX_EXTENT}")


def _repeat_to_length(x: mx.array, counts: mx.array, axis: int, total: int) -> mx.array:
    length = x.shape[axis]
    check_size((*x.shape[:axis], total, *x.shape[axis + 1 :]), x.dtype)
    if total and not length:
        raise ValueError(f"an axis of length 0 cannot be repeated to the length {total}")
    if not length:
        return x
    require_within(counts, 0, MAX_EXTENT, _bad_count)  # Waits.
    ends = running_sum(mx.broadcast_to(mx.stop_gradient(counts), (length,)), 0, mx.int64)
    # The source moves on at the end of each run but the last.
    moves = scatter_add(mx.zeros((total,), mx.int32), [ends[:-1]], mx.array(1), IndexSpec(0, "fill"))
    return gather(x, [running_sum(moves, 0, mx.int32)], IndexSpec(axis, "trusted"))


def _repeat_on_host(x: Any, repeats: Any, axis: int | None = None, *, total_repeat_length: int | None = None) -> Any:
    if total_repeat_length is None:
        return np.repeat(x, np.asarray(repeats).astype(np.intp, casting="same_kind"), axis)
    places = repeat(by_position.positions_like(x), repeats, axis, total_repeat_length=total_repeat_length)
    return np.take(x, np.asarray(places))


@public
@complex128_by(_repeat_on_host)
def repeat(
    x: ArrayLike, /, repeats: Unconverted, axis: int | None = None, *, total_repeat_length: int | None = None
) -> mx.array:
    """Repeat each entry along an axis, or of the flattened array.

    Args:
        x: The array to read.
        repeats: One count, or one for each entry. An array of counts is waited for.
        axis: The axis to repeat along, or None to flatten `x`.
        total_repeat_length: Cut the result to this length, or pad it with the last entry. `compile` and `vmap` can
            then trace the counts.

    Raises:
        ValueError: A count is negative, `repeats` does not fit the axis, or it is traced and no length is given.

    Example:
        >>> xp.repeat([7, 8], [2, 1], total_repeat_length=4).tolist()
        [7, 7, 8, 8]
    """
    if axis is None or x.ndim == 0:
        x, axis = mx.flatten(x), axis or 0
    axis = single_axis(axis, x.ndim)
    counts = integer_array(repeats)
    if counts.ndim > 1 or counts.size not in (1, x.shape[axis]):
        raise ValueError(f"repeats of shape {counts.shape} do not fit an axis of length {x.shape[axis]}")
    if total_repeat_length is not None:
        return _repeat_to_length(x, counts, axis, operator.index(total_repeat_length))
    if counts.size == 0:
        return x
    require_values(counts, "repeat by an array", "pass total_repeat_length=")  # Waits.
    least, most = facts.value_range(counts) or (0, 0)
    require_within(counts, 0, MAX_EXTENT, _bad_count)
    ends = running_sum(mx.flatten(mx.stop_gradient(counts)), 0, mx.int64)
    total = most * x.shape[axis] if least == most else int(ends[-1])  # Waits.
    check_size((*x.shape[:axis], total, *x.shape[axis + 1 :]), x.dtype)
    if least == most > 0:
        return mx.repeat(x, most, axis)
    sources = mx.searchsorted(ends, mx.arange(total, dtype=mx.int64), side="right")
    return gather(x, [sources], IndexSpec(axis, "trusted"))
