"""Reads and writes by a plan."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np

from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._base.convert import as_array
from mlxidx._base.device import check_size
from mlxidx._indexing import compaction
from mlxidx._indexing.basic import select
from mlxidx._indexing.bounds import Mode, check
from mlxidx._indexing.key import Plan
from mlxidx._indexing.primitives import gather
from mlxidx._indexing.rows import per_row
from mlxidx._indexing.scatter import COMBINE, Operation, combined_where, scatter
from mlxidx._indexing.spec import IndexSpec


class _Arranged(NamedTuple):
    """A selection whose indexed axes stand side by side, at the plan's position."""

    x: mx.array
    order: Sequence[int] | None  # The permutation that led there, if any; a reshape may have followed.
    indices: list[mx.array]
    spec: IndexSpec


def fitted(values: mx.array, shape: Shape) -> mx.array:
    """`values` broadcast to `shape` as in an assignment, except that a single value becomes 0-d."""
    if values.shape == shape or not values.ndim:
        return values
    if values.size == 1:
        return mx.reshape(values, ())
    extra = max(values.ndim - len(shape), 0)
    kept = values.shape[extra:]
    if any(extent != 1 for extent in values.shape[:extra]) or any(
        have not in (want, 1) for have, want in zip(reversed(kept), reversed(shape), strict=False)
    ):
        raise ValueError(f"could not broadcast values of shape {values.shape} to the selected shape {shape}")
    return mx.broadcast_to(mx.reshape(values, kept), shape)


def read_fill(fill_value: Any, dtype: mx.Dtype) -> mx.array | None:
    """A user's `fill_value` argument, as a 0-d array."""
    return None if fill_value is None else fitted(as_array(fill_value, dtype), ())


def broadcast_indices(indices: Sequence[mx.array], error: type[Exception] = IndexError) -> list[mx.array]:
    """Index arrays in their common shape."""
    shapes = [index.shape for index in indices]
    if len(set(shapes)) == 1:
        return list(indices)
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise error(f"shape mismatch: index arrays of shapes {listed} do not broadcast together") from None
    check_size(shape, max((index.dtype for index in indices), key=lambda dtype: dtype.size))
    return [mx.broadcast_to(index, shape) for index in indices]


def _lone_mask(x: mx.array, plan: Plan) -> mx.array | None:
    """The plan's only array, if it is a mask, shaped to broadcast against the selection `x`."""
    mask, is_mask, axis, _ = plan.indices[0]
    if not is_mask or len(plan.indices) > 1 or mask.shape != x.shape[axis : axis + mask.ndim]:
        return None
    return per_row(mask, x.ndim - axis)


def _arrange(x: mx.array, plan: Plan, mode: Mode) -> _Arranged:
    axes: list[int] = []
    source_axes: list[int] = []
    for array, is_mask, axis, source_axis in plan.indices:
        taken = array.ndim if is_mask else 1
        axes += range(axis, axis + taken)
        source_axes += range(source_axis, source_axis + taken)
    is_lone_mask = _lone_mask(x, plan) is not None
    order = None
    if axes[0] != plan.position or axes[-1] - axes[0] >= len(axes):
        rest = [axis for axis in range(x.ndim) if axis not in axes]
        order = rest[: plan.position] + axes + rest[plan.position :]
        x = mx.transpose(x, order)

    first = plan.indices[0].array
    if is_lone_mask and first.size <= MAX_EXTENT:
        # One index into the mask's axes, flattened, is less to write and to read than one for each.
        x = mx.flatten(x, plan.position, plan.position + first.ndim - 1)
        return _Arranged(x, order, [compaction.positions(first)], IndexSpec(plan.position, "trusted", distinct=True))
    indices: list[mx.array] = []
    for array, is_mask, _, _ in plan.indices:
        indices += compaction.coordinates(array) if is_mask else [array]
    spec = IndexSpec(plan.position, mode, names=tuple(source_axes))
    common = broadcast_indices(indices)
    if mode == "raise" and common[0].size == 0:
        # Nothing is selected, but NumPy still checks a 0-d index, as it does an integer.
        for index, length, name in zip(indices, spec.lengths(x, indices), source_axes, strict=True):
            if index.ndim == 0:
                check([index], [length], [name])  # Waits.
    return _Arranged(x, order, common, spec)


def read(x: mx.array, plan: Plan, mode: Mode = "raise", fill: mx.array | None = None) -> mx.array:
    """`x[key]`."""
    x = select(x, plan.basic)
    if not plan.indices:
        return x
    mask, is_mask, _, _ = plan.indices[0]
    if is_mask and len(plan.indices) == 1 and mask.shape == x.shape:
        return compaction.compress(x, mask)
    arranged = _arrange(x, plan, mode)
    return gather(arranged.x, arranged.indices, arranged.spec, fill)


def updated_selection(
    x: mx.array, plan: Plan, values: mx.array, operation: Operation = "set", mode: Mode = "raise"
) -> mx.array:
    """The basic part of the plan, cut from `x`, after the update. `values` has the dtype of `x`."""
    x = select(x, plan.basic)
    if not plan.indices:
        return COMBINE[operation](x, fitted(values, x.shape))
    mask = _lone_mask(x, plan)
    if mask is not None and values.size == 1:
        # No count is needed, so this does not wait.
        return combined_where(mask, COMBINE[operation], x, mx.reshape(values, ()))
    arranged = _arrange(x, plan, mode)
    values = fitted(values, arranged.spec.selected_shape(arranged.x, arranged.indices))
    result = scatter(arranged.x, arranged.indices, values, arranged.spec, operation)
    if arranged.order is None:
        return mx.reshape(result, x.shape)
    result = mx.reshape(result, [x.shape[axis] for axis in arranged.order])
    return mx.transpose(result, np.argsort(arranged.order).tolist())
