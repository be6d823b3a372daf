"""Reads and writes of an `Array` by index arrays. A few entries cost a few entries, through a view too."""

import math
from collections.abc import Sequence
from threading import get_ident
from typing import Any

import mlx.core as mx

from mlxidx._array import families, views
from mlxidx._array.families import Link, origin, record_of, resolved
from mlxidx._array.layout import Layout, row_major_strides
from mlxidx._array.steps import NATIVE_KEY, PERMUTE, RESHAPE
from mlxidx._array.write_queue import overwrite
from mlxidx._base.axes import MAX_EXTENT, Shape
from mlxidx._base.convert import scalar
from mlxidx._indexing import access, bounds, dispatch, facts
from mlxidx._indexing.facts import READ_AS_THEY_ARE, TABLE
from mlxidx._indexing.forms import LEADING, Key
from mlxidx._indexing.primitives import Planner, plan_gather, plan_set, recall
from mlxidx._indexing.rows import leading
from mlxidx._indexing.scatter import CHOOSERS, scatter
from mlxidx._indexing.spec import IndexSpec, checked, fitted
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.shapeless import DETECTED
from mlxidx._mlx.threads import LOCK, MAIN_THREAD, pending_reads


def _is_aligned(root: mx.array, layout: Layout) -> bool:
    """Whether the elements at `layout` are elements of `root`."""
    return code(layout.dtype) == code(root.dtype) and not math.gcd(layout.offset, *layout.strides) % root.itemsize


def source_of(x: mx.array, once: bool) -> mx.array | None:
    """The root, if `x` is a view that holds only its elements, and with `once` none of them twice."""
    if type(link := record_of(x)) is not Link:
        return None
    if type(path := link.path) is tuple and path[2] is None and path[0] in (NATIVE_KEY, PERMUTE, RESHAPE):
        return link.root
    root, layout = origin(x)
    return root if _is_aligned(root, layout) and not layout.terms and (layout.writeable or not once) else None


def note_read(x: mx.array) -> None:
    """A lazy result now holds `x`."""
    if x.nbytes >= views.WAIT_FROM_BYTES:
        pending_reads.add(id(families.root_of(x)))


def read_again(x: mx.array, indices: Sequence[Any], spec: IndexSpec = LEADING) -> mx.array | None:
    """A read of an `Array` like one that has been checked and planned before. None if there was none."""
    with LOCK:  # Or another thread could write to an index between its check and its use.
        if (call := recall(plan_gather, x, indices, spec)) is None or DETECTED or get_ident() != MAIN_THREAD:
            return None
        if x.nbytes >= views.WAIT_FROM_BYTES:
            note_read(x)
        return call(x, None, *indices)


def update_again(planner: Planner, x: mx.array, key: Any, values: mx.array, root: mx.array) -> mx.array | None:
    """The same for an update by a key, with an `Array` of values. It returns the updated array.

    `root` owns the memory that the update may reuse.
    """
    if DETECTED or get_ident() != MAIN_THREAD or code(values.dtype) != code(x.dtype):
        return None
    indices = access.integers_as_indices(key) if type(key) is tuple else (key,)
    with LOCK:
        if (call := recall(planner, x, indices, LEADING, values.shape)) is None:
            return None
        if id(root) in pending_reads and root.nbytes >= views.WAIT_FROM_BYTES:
            values = views.values_first(root, values, values.nbytes)  # Waits.
        result = call(x, values, *indices)
        return facts.join(result, x, values) if id(x) in TABLE and planner in CHOOSERS else result


def store_again(x: mx.array, key: Any, values: mx.array) -> bool:
    """Try `x[key] = values` by `update_again`. Hold `LOCK`."""
    root = x if families.is_alone(x) else views.root_reshaped_by(x)
    if root is None or (result := update_again(plan_set, x, key, values, root)) is None:
        return False
    views.replace_whole(x, root, result)
    return True


def _in_root(
    root: mx.array, layout: Layout, indices: Sequence[mx.array], spec: IndexSpec
) -> tuple[Shape, mx.array, IndexSpec]:
    """The rows of `root` that settled indices into a view name: a shape for `root`, their positions, and a spec."""
    lengths = layout.shape[spec.axis :]
    places = [bounds.resolve(index, length, spec.mode) for index, length in zip(indices, lengths, strict=False)]
    places = leading(layout.shape, places, spec)
    row, steps = layout.shape[len(places) :], layout.strides[: len(places)]
    unit = math.prod(row) * root.itemsize
    is_dense = layout.strides[len(places) :] == row_major_strides(row, root.itemsize)
    if not is_dense or math.gcd(root.nbytes, layout.offset, *steps) % unit:  # Each element needs a position.
        grids = leading(row, [mx.array(0)], IndexSpec(len(row), "trusted"))[:-1]
        places = [mx.reshape(place, place.shape + (1,) * len(row)) for place in places] + grids
        row, steps, unit = (), layout.strides, root.itemsize
    positions, rows = scalar(layout.offset // unit, mx.int64), root.nbytes // unit
    for place, step in zip(places, steps, strict=True):
        positions = positions + place.astype(mx.int64) * scalar(step // unit, mx.int64)
    for place in places if spec.mode == "fill" else ():
        positions = mx.where(place < 0, rows, positions)
    return (rows, *row), positions, IndexSpec(0, "fill" if spec.mode == "fill" else "trusted", distinct=spec.distinct)


def _stored_in_root(x: mx.array, indices: Sequence[mx.array], values: mx.array, spec: IndexSpec) -> bool:
    """Make a write to a view as one to its root, if that pays. The view keeps MLX from updating either in place."""
    root, layout = origin(x)
    if not (layout.writeable and _is_aligned(root, layout)) or root.size > MAX_EXTENT:
        return False
    if x.size == root.size and not layout.terms and layout.is_row_major():  # It is the root in another shape.
        result = scatter(mx.reshape(unwrap(root), x.shape), indices, values, spec)
    else:
        shape = spec.selected_shape(x, indices)
        is_few = root.nbytes >= dispatch.LARGE_BYTES and dispatch.is_sparse(math.prod(shape), x.size) and 0 not in shape
        if not is_few or (layout := resolved(layout)).terms:
            return False
        rows, positions, spec = _in_root(root, layout, [*map(unwrap, indices)], checked(x, indices, spec))
        result = scatter(mx.reshape(unwrap(root), rows), [positions], fitted(values, shape), spec)
    views.assign(root, (), mx.reshape(result, root.shape))
    return True


def store(x: mx.array, indices: Sequence[mx.array], values: mx.array, spec: IndexSpec) -> None:
    """Assign `values`, which have the dtype of `x`, to a selection of the user's array `x`. Hold `LOCK`."""
    if pending_reads:
        values = views.values_first(families.root_of(x), values, values.nbytes)  # Waits.
    if type(x) in READ_AS_THEY_ARE and families.is_alone(x):
        overwrite([(x, scatter(x, indices, values, spec), True)])
    elif type(record_of(x)) is not Link:
        views.assign(x, (), scatter(unwrap(x), indices, values, spec))
    elif type(x) in READ_AS_THEY_ARE and (root := views.root_reshaped_by(x)) is not None:
        views.replace_whole(x, root, scatter(x, indices, values, spec))
    elif not _stored_in_root(x, indices, values, spec):
        pending_reads.add(id(families.root_of(x)))  # The view's new value is made from the root.
        views.assign(x, (), scatter(unwrap(x), indices, values, spec))


def write(x: mx.array, key: Key, values: mx.array) -> None:
    """`x[key] = values`, as for `store`."""
    if found := access.as_indices(x, key, values):
        store(x, *found)
    else:
        views.assign(x, key[0].filled(key[1]), access.updated_part(unwrap(x), key, values))
