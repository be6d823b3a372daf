"""Reads and updates by a key. Their cost follows the entries that the key selects."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final

import mlx.core as mx
import numpy as np

from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._base.convert import as_array, cast
from mlxidx._base.device import check_size
from mlxidx._base.dtypes import TO_NUMPY
from mlxidx._indexing import compaction, dispatch, facts, hidden_masks
from mlxidx._indexing.basic import replace, select, selected_shape
from mlxidx._indexing.bounds import Mode
from mlxidx._indexing.forms import Form, Key, from_plan
from mlxidx._indexing.key import Plan
from mlxidx._indexing.primitives import gather
from mlxidx._indexing.rows import per_row
from mlxidx._indexing.scatter import COMBINE, Operation, combined_where, scatter
from mlxidx._indexing.spec import IndexSpec, are_distinct, common_shape, settle
from mlxidx._indexing.spec import fitted as fitted
from mlxidx._mlx.constants import protected
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.exposure import EXPOSED
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import GPU
from mlxidx._mlx.traces import TRACES

_INDEX_DTYPES: Final = {code(dtype): TO_NUMPY[dtype] for dtype in (mx.uint32, mx.int64, mx.uint64)}


def read_fill(fill_value: Any, dtype: mx.Dtype) -> mx.array | None:
    """A user's `fill_value` argument, as a 0-d array."""
    return None if fill_value is None else fitted(as_array(fill_value, dtype), ())


def read_values(values: Any, dtype: mx.Dtype) -> mx.array:
    """A user's values for an update by index arrays, which may be exactly an `Array`."""
    is_ready = type(values) in facts.READ_AS_THEY_ARE and code(values.dtype) == code(dtype)
    return values if is_ready and not (EXPOSED and type(values) is mx.array) else as_array(values, dtype)


def broadcast_indices(indices: Sequence[mx.array], error: type[Exception] = IndexError) -> list[mx.array]:
    """Index arrays in their common shape."""
    shape = common_shape([index.shape for index in indices], error)
    check_size(shape, max((index.dtype for index in indices), key=lambda dtype: dtype.size))
    return [index if index.shape == shape else facts.inherit(mx.broadcast_to(index, shape), index) for index in indices]


def _arranged(x: mx.array, form: Form, integers: Sequence[int]) -> mx.array:
    """The part of `x` that the arrays index, with their axes side by side. It shares the memory of `x`."""
    x = select(x, form.filled(integers))
    return mx.transpose(x, form.order) if form.order else x


def read_key(x: mx.array, key: Key, fill: mx.array | None = None) -> mx.array:
    """`x[key]`, as a fresh handle."""
    form, integers, arrays = key
    if form.is_plain:
        return gather(x, arrays, form.spec, fill)
    return gather(facts.inherit(_arranged(x, form, integers), x), arrays, form.spec, fill)


def read(x: mx.array, plan: Plan, mode: Mode = "raise", fill: mx.array | None = None) -> mx.array:
    """`x[key]`, as a fresh handle."""
    if not plan.indices:
        return contiguous(select(x, plan.basic))  # A slice would keep all the memory of `x`.
    mask, is_mask, _, _ = plan.indices[0]
    if is_mask and len(plan.indices) == 1 and mask.shape == selected_shape(x.shape, plan.basic):
        return facts.inherit(compaction.compress(select(x, plan.basic), mask), x)
    return read_key(x, from_plan(plan, x.ndim, mode), fill)


@lru_cache(maxsize=1024)
def _constant(entry: int | range, ndim: int, dtype: int) -> mx.array:
    values = np.array(entry, _INDEX_DTYPES.get(dtype, np.int32)).reshape((-1, *[1] * (ndim - 1)) if ndim else ())
    return facts.from_host(mx.array(values))


def _as_index(entry: int | range, ndim: int, like: mx.array) -> mx.array:
    """An entry of a key as an index array of `ndim` axes, which runs along the first.

    It has the dtype of `like` if that is wide enough, or MLX would convert them all.
    """
    if isinstance(entry, range) and len(entry) > dispatch.TINY:
        grid = per_row(mx.arange(len(entry), dtype=mx.int64) * entry.step + entry.start, ndim)
        return facts.note(cast(grid, like.dtype if like.itemsize >= 4 else mx.int32), *sorted((entry[0], entry[-1])))
    index = _constant(entry, ndim, code(like.dtype))
    return facts.share(protected(index), index) if TRACES else index


def integers_as_indices(key: tuple[Any, ...]) -> Sequence[Any]:
    """The entries of a key, with the index that `as_indices` makes of each integer, if another has facts."""
    if int not in map(type, key):
        return key
    others = [entry for entry in key if type(entry) is not int or not 0 <= entry < MAX_EXTENT]
    if not others or id(others[0]) not in facts.TABLE:
        return key
    return [
        _as_index(entry, 0, others[0]) if type(entry) is int and 0 <= entry < MAX_EXTENT else entry for entry in key
    ]


class _Spread:
    """How a form becomes index arrays for each axis up to the last that it touches. All later axes are whole."""

    def __init__(self, form: Form, shape: Shape, entries: Shape) -> None:
        touched = len(selected_shape(shape[: len(form.basic) - form.basic.count(None)], form.basic))
        whole = shape[len(form.basic) - form.basic.count(None) :][: max(form.axes[-1] + 1 - touched, 0)]
        kept = selected_shape(shape, form.basic)
        rest = [extent for axis, extent in enumerate(kept) if axis not in form.axes]
        position, others = form.spec.axis, touched + len(whole) - len(form.axes)
        self.shape = (*rest[:position], *entries, *rest[position:])  # Of the selection.
        self.lengths = tuple(kept[axis] for axis in form.axes)
        self.behind = (1,) * (others - position)  # The axes that each array gains.
        self.has_new_axes = None in form.basic
        # For each axis: a range with the number of axes of its grid, or None for an array, or an integer.
        self.sources: list[tuple[int | range | None, int]] = []
        axis = other = 0
        for entry in (*form.basic, *map(range, whole)):
            if isinstance(entry, int):
                self.sources.append((entry, 0))
                continue
            if axis in form.axes:
                self.sources.append((None, 0))
            else:
                if entry is not None:
                    self.sources.append((entry, others - other + (len(entries) if other < position else 0)))
                other += 1
            axis += 1
        # A 0-d mask indexes a new axis, which the array itself does not have.
        is_possible = len(self.sources) == len(form.basic) - form.basic.count(None) + len(whole)
        selected = math.prod(self.shape)
        self.is_wanted = is_possible and selected > 0 and not dispatch.is_bulk(selected, math.prod(shape))
        self.has_grids = any(isinstance(entry, range) for entry, _ in self.sources)
        self.spec = IndexSpec(0, form.spec.mode, distinct=form.spec.distinct)


_spread = lru_cache(maxsize=1024)(_Spread)


def as_indices(x: mx.array, key: Key, values: mx.array) -> tuple[Sequence[mx.array], mx.array, IndexSpec] | None:
    """An update as index arrays into `x` itself, which MLX can make in place. None if it is better made in bulk."""
    form, integers, arrays = key
    if form.is_plain:
        return arrays, values, form.spec
    spread = _spread(form, x.shape, arrays[0].shape if len(arrays) == 1 else common_shape([a.shape for a in arrays]))
    if not spread.is_wanted:
        return None
    given, numbers, behind = iter(arrays), iter(integers), spread.behind
    indices = []
    for entry, ndim in spread.sources:
        if entry is not None:
            indices.append(_as_index(next(numbers) if type(entry) is int else entry, ndim, arrays[0]))
        elif behind:
            index = next(given)
            indices.append(facts.same(mx.reshape(index, index.shape + behind), index))
        else:
            indices.append(next(given))
    spec = spread.spec
    if GPU and spread.has_grids and not spec.distinct:  # No one index array then shows that all are distinct.
        mode = settle(arrays, spread.lengths, form.spec.names or range(form.spec.axis, x.ndim), spec.mode)  # Waits.
        spec = IndexSpec(0, mode, False, mode == "trusted" and are_distinct(arrays))
    if spread.has_new_axes and (values := fitted(values, spread.shape)).ndim:
        values = mx.reshape(values, spec.selected_shape(x, indices))
    return indices, values, spec


def updated_part(x: mx.array, key: Key, values: mx.array, operation: Operation = "set") -> mx.array:
    """The basic part of the key, cut from `x`, after the update."""
    form, integers, arrays = key
    result = scatter(_arranged(x, form, integers), arrays, values, form.spec, operation)
    return mx.transpose(result, np.argsort(form.order).tolist()) if form.order else result


def updated_by_key(x: mx.array, key: Key, values: mx.array, operation: Operation) -> mx.array:
    """`x` after the update, as a fresh handle. `values` are as for `scatter`."""
    if found := as_indices(x, key, values):
        return scatter(x, *found, operation)
    return replace(x, key[0].filled(key[1]), updated_part(x, key, values, operation))


def without_indices(x: mx.array, plan: Plan, values: mx.array, operation: Operation = "set") -> mx.array | None:
    """The basic part of the plan, cut from `x`, after an update that needs no index arrays. Otherwise None."""
    combine = COMBINE[operation]
    if not plan.indices:
        part = select(unwrap(x), plan.basic)
        return cast(combine(part, fitted(unwrap(values), part.shape)), x.dtype)
    mask, is_mask, axis, _ = plan.indices[0]
    shape = selected_shape(x.shape, plan.basic)
    if not is_mask or len(plan.indices) > 1 or mask.shape != shape[axis : axis + mask.ndim]:
        return None
    if values.size == 1:  # No count is needed, so this does not wait.
        part = select(unwrap(x), plan.basic)
        return combined_where(per_row(mask, part.ndim - axis), combine, part, mx.reshape(values, ()))
    if hidden_masks.is_hidden(mask):  # Waits.
        return hidden_masks.updated(select(unwrap(x), plan.basic), mask, axis, plan.position, unwrap(values), combine)
    if operation == "set" and mask.shape == shape:
        return compaction.expand(select(unwrap(x), plan.basic), mask, unwrap(values))
    return None


def updated(x: mx.array, plan: Plan, values: mx.array, operation: Operation, mode: Mode) -> mx.array:
    """`x` after the update. `values` are as for `scatter`."""
    if (part := without_indices(x, plan, values, operation)) is not None:
        return replace(x, plan.basic, part)
    return updated_by_key(x, from_plan(plan, x.ndim, mode), values, operation)
