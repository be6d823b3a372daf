"""Writes. MLX arrays are values, so a write is pasted into the root, and the views that it touches are cut again."""

import math
from functools import partial
from typing import Any, Final

import mlx.core as mx

from mlxidx._array import export, families, strided
from mlxidx._array.families import Link, is_alone, origin, record_of, resolved
from mlxidx._array.layout import Layout, selected
from mlxidx._array.overlap import Entry
from mlxidx._array.steps import NATIVE_KEY, RESHAPE
from mlxidx._array.write_queue import Update, overwrite
from mlxidx._base.convert import scalar
from mlxidx._indexing.basic import Basic, replace
from mlxidx._mlx.donation import release_for_update, release_inputs
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.memory import SHARED_SLACK, contiguous
from mlxidx._mlx.objects import SNAPSHOTS, mlx_copy, mlx_set
from mlxidx._mlx.shapeless import is_shapeless, pinned
from mlxidx._mlx.streams import CPU_ONLY, GPU
from mlxidx._mlx.threads import LOCK, after_evaluation, pending_reads
from mlxidx._mlx.traces import TRACES
from mlxidx._mlx.tracing import schedule

# From this size a copy of the array costs more than a wait for the device.
WAIT_FROM_BYTES: Final = 2**24 if GPU else 2**19
# Less than this part of a root is a small part of it.
_SMALL_PART: Final = 8

# The bytes of such copies since the last wait.
_copied: Final = [0]
after_evaluation.append(partial(_copied.__setitem__, 0, 0))


def is_selection(value: object, x: mx.array, key: Basic) -> bool:
    """Whether `value` is the writeable view `x[key]` itself, as in the last part of `x[key] += 1`."""
    if type(record_of(value)) is not Link:
        return False
    (root, layout), (other_root, other) = origin(x), origin(value)  # type: ignore[arg-type]
    if root is not other_root or layout.terms or other.terms or not layout.writeable:
        return False
    return code(layout.dtype) == code(other.dtype) and selected(layout, key)[1:4] == other[1:4]


def _is_worth_a_wait(root: mx.array) -> bool:
    """Whether to evaluate the small lazy arrays that may hold `root`, so that MLX can update it in place.

    A smaller root is copied, until such copies add up to the cost of a wait. That also bounds their memory.
    """
    if TRACES:  # The answer will hold for every call.
        return root.nbytes >= WAIT_FROM_BYTES
    is_due = _copied[0] + root.nbytes >= WAIT_FROM_BYTES
    _copied[0] = 0 if is_due else _copied[0] + root.nbytes
    return is_due


def values_first(root: mx.array, values: mx.array, written_bytes: int) -> mx.array:
    """`values` for a write to `root`, evaluated first if they may have been computed from it."""
    if id(root) in pending_reads:
        pending_reads.discard(id(root))
        if root.nbytes >= written_bytes * _SMALL_PART and _is_worth_a_wait(root):
            release_for_update(values := contiguous(values), root)  # Waits.
    return values


def _copy_out(root: mx.array, left_behind: list[Entry]) -> None:
    """Give small views memory of their own. Each would keep alive the value of the root that it was cut from."""
    views = [view for entry in left_behind if (view := entry()) is not None]
    if views and root.nbytes > max(4 * SHARED_SLACK, _SMALL_PART * sum(view.nbytes for view in views)):
        copies = [contiguous(view) for view in views]
        overwrite([(view, copy, False) for view, copy in zip(views, copies, strict=True)])
        schedule(*copies)
        if _is_worth_a_wait(root):
            release_inputs(*copies)  # Waits.


def _write_to_family(target: mx.array, root: mx.array, written: Layout, key: Basic, values: mx.array) -> None:
    family = families.file_new_views(root)
    touched = family.table.overlapping(written)
    if written.nbytes * _SMALL_PART < root.nbytes:
        is_touched = set(map(id, touched))
        _copy_out(root, [entry for key, entry in family.recent.items() if key not in is_touched])
    values = values_first(root, values, written.nbytes)
    new_root = replace(root, key, values) if target is root else strided.paste(mlx_copy(root), written, values)
    if is_shapeless():  # The layouts hold sizes.
        new_root = pinned("a write to an array with views", [new_root], [root, target, values])[0]
    updates: list[Update] = [(root, new_root, True)]
    recut = {}
    for entry in touched:
        if (view := entry()) is target and written.shape == target.shape == values.shape and not key:
            updates.append((target, values, False))
        elif view is not None:
            updates.append((view, strided.cut(new_root, entry.layout), False))
            recut[id(entry)] = entry
    overwrite(updates)
    family.recent = recut


def _natively_replaced(x: mx.array, key: Any, values: mx.array) -> mx.array | None:
    """`x` after MLX's own assignment by a native key, or None where that refuses, or could differ from NumPy's."""
    entries = key if type(key) is tuple else (key,)
    if None in entries or not (entries and x.ndim and x.size and values.size):
        return None
    try:
        mlx_set(updated := mlx_copy(x), entries, values)
    except (ValueError, RuntimeError):
        return None  # A bound beyond int32, or values of another shape.
    return updated


def assign_natively(x: mx.array, key: Any, value: Any) -> bool:
    """Try `x[key] = value` for a native key, and an `Array` or a Python number. Hold `LOCK`."""
    if code(x.dtype) in CPU_ONLY:
        return False
    if type(value) is float or type(value) is int:
        values = scalar(value, x.dtype)
    elif (link := record_of(value)) is not None and type(link) is Link and _is_cut_by(link, x, key):
        return True
    elif code(value.dtype) != code(x.dtype) or value.size == x.size or (TRACES and value.size == 1):
        return False  # These need a cast, memory of their own, or the care that `as_array` takes of a constant.
    else:
        values = value
    if (root := x if is_alone(x) else root_reshaped_by(x)) is None:
        return False
    if pending_reads:
        values = values_first(root, values, values.nbytes)
    if (updated := _natively_replaced(x, key, values)) is not None:
        replace_whole(x, root, updated)
    return updated is not None


def replace_whole(x: mx.array, root: mx.array, values: mx.array) -> None:
    """Give new values to an array without views, which is its own `root`, or to one that `root_reshaped_by` accepts."""
    overwrite([(x, values, True)] if root is x else [(root, mx.reshape(values, root.shape), True), (x, values, False)])


def _is_only_view(link: Link) -> bool:
    """Whether a write through this view has no other to find, and no ndarray to part from."""
    family = link.family
    return (
        len(family.new) + len(getattr(family, "filed", ())) == 1
        and type(link.root) not in SNAPSHOTS
        and not is_shapeless()
    )


def root_reshaped_by(x: mx.array) -> mx.array | None:
    """The root, if `x` is its only view and holds all of it in order, as after `zeros(n).reshape(shape)`."""
    if type(link := record_of(x)) is not Link or x.size != link.root.size or not _is_only_view(link):
        return None
    if type(path := link.path) is tuple:
        return link.root if path[0] is RESHAPE and not path[2] else None
    root, layout = origin(x)
    return root if layout.writeable and code(x.dtype) == code(root.dtype) and layout.is_row_major() else None


def _is_cut_by(link: Link, root: mx.array, key: Any) -> bool:
    path = link.path
    return link.root is root and type(path) is tuple and path[0] is NATIVE_KEY and path[1:] == (key, None)


def _assign_to_only_view(view: mx.array, link: Link, values: mx.array) -> bool:
    """Try `view[...] = values` as a write to the root, as in `x[key] += 1`, where no other view needs to be found."""
    root, path = link.root, link.path
    if type(path) is not tuple or path[0] is not NATIVE_KEY or path[2]:
        return False
    if not _is_only_view(link) or values.shape != view.shape:
        return False
    values = values_first(root, values, values.nbytes)
    if (updated := _natively_replaced(root, path[1], values)) is not None:
        overwrite([(root, updated, True), (view, values, False)])
    return updated is not None


def assign(target: mx.array, key: Basic, values: mx.array) -> None:
    """Store `values` in `target[key]`, in its root and in every live view that holds those entries.

    `values` is plain, has the dtype of `target`, and is 0-d or of the selected shape. If it holds entries of
    `target` that are to stay as they are, hold `LOCK` from their reading on, or another thread's write is lost.
    """
    with LOCK:
        if is_alone(target) and type(target) not in SNAPSHOTS:
            if key and target.size and range(0) not in key:
                values = values_first(target, values, target.itemsize * math.prod(values.shape))
                overwrite([(target, replace(target, key, values), True)])
            elif not key and (target.size or values.ndim):
                overwrite([(target, replace(target, key, values), True)])
            return
        if not key and type(link := record_of(target)) is Link and _assign_to_only_view(target, link, values):
            return
        if not key and values.size and values.shape == target.shape and (root := root_reshaped_by(target)) is not None:
            return replace_whole(target, root, values)
        root, layout = origin(target)
        if not layout.writeable:
            raise ValueError("assignment destination is read-only: it is a view through a broadcast or a diagonal")
        written = selected(layout, key)
        if written.nbytes:
            export.stop_sharing(root)
            _write_to_family(target, root, resolved(written), key, values)
        elif is_shapeless():  # At another size there would be something to write.
            overwrite([(root, pinned("a write to an array with views", [root], [root])[0], True)])
