"""Sharing an array's memory with NumPy.

An ndarray may write to memory that only the root and the views that it overlaps use. While they share it they have
another class, so that they miss every short cut and `unwrap` gives snapshots of them. The next write through mlxidx
ends the sharing.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat
from typing import Any, Final
from weakref import WeakValueDictionary, ref

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._array import families, strided
from mlxidx._array.families import origin, resolved
from mlxidx._array.layout import Layout, of_root
from mlxidx._array.overlap import Entry
from mlxidx._array.write_queue import overwrite
from mlxidx._base import dtypes
from mlxidx._base.convert import from_numpy, to_numpy
from mlxidx._mlx import buffers, exposure
from mlxidx._mlx.buffers import COPY_BYTES, Holder
from mlxidx._mlx.donation import release_inputs
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.objects import SNAPSHOTS, mlx_copy, mlx_set
from mlxidx._mlx.streams import GPU, on_cpu
from mlxidx._mlx.threads import LOCK
from mlxidx._mlx.traces import TRACES
from mlxidx._mlx.tracing import any_traced, is_traced, require_values

# NumPy swallows an error from `__buffer__` and tries `__array__`, by when MLX has forgotten the error.
_swallowed: Final = threading.local()


_roots: Final = WeakValueDictionary[int, mx.array]()  # By the id of a holder.


def _bits(x: mx.array) -> mx.array:
    return mx.view(x, mx.uint16) if x.dtype == mx.bfloat16 else x


def holder_of(root: mx.array) -> Holder:
    """A holder of the present value of `root`, which is evaluated and row-major afterwards."""
    require_values(root, "conversion to NumPy")  # Waits.
    holder = buffers.holder(on_cpu(_bits, mlx_copy(root)))
    require_values(holder, "conversion to NumPy")  # Waits.
    if not memoryview(holder).c_contiguous:  # type: ignore[arg-type]
        overwrite([(root, on_cpu(contiguous, root), False)])
        return holder_of(root)
    _roots[id(holder)] = root
    return holder


def located(values: NDArray[Any]) -> tuple[mx.array, int] | None:
    """The root whose memory `values` lie in, and their offset there, if they come from `at_layout`."""
    holder = buffers.holder_of(values)
    if not isinstance(holder, Holder) or (root := _roots.get(id(holder))) is None:
        return None
    return root, values.ctypes.data - buffers.memory(holder).ctypes.data


def at_layout(holder: Holder, layout: Layout, dtype: Any = None) -> NDArray[Any]:
    """The ndarray at a layout that is not empty. bfloat16 comes as its bits."""
    dtype = dtype or dtypes.TO_NUMPY[mx.uint16 if layout.dtype == mx.bfloat16 else layout.dtype]
    layout = resolved(layout)  # Waits.
    values: NDArray[Any] = np.ndarray(layout.shape, dtype, buffers.memory(holder), layout.offset, layout.strides)
    values.flags.writeable = layout.writeable
    return values


def _copied(holder: Holder, layout: Layout) -> mx.array:
    copy = from_numpy(at_layout(holder, layout))
    return mx.view(copy, mx.bfloat16) if layout.dtype == mx.bfloat16 else copy


def _switch(root: mx.array, value: mx.array, entries: list[Entry], cls: type) -> None:
    """Give `root` this value, cut the views of `entries` from it, and give them all this class."""
    alive = [(view, entry) for entry in entries if (view := entry()) is not None and type(view) is not cls]
    overwrite([(root, value, False), *((view, strided.cut(value, entry.layout), False) for view, entry in alive)])
    families.family_of(root).recent.update({id(entry): entry for _, entry in alive})
    deque(map(setattr, [root, *(view for view, _ in alive)], repeat("__class__"), repeat(cls)), 0)


def _with_own_memory(root: mx.array) -> mx.array:
    holder = holder_of(root)
    if root.nbytes <= COPY_BYTES:
        return _copied(holder, of_root(root))
    # MLX updates in place if nothing else holds the memory, and copies otherwise. So an entry is written onto itself.
    value = mlx_copy(root)
    mlx_set(value, (slice(1),) * root.ndim, _copied(holder, Layout(root.dtype, (), ())))
    return value


def _live_holder(root: mx.array) -> Any:
    export = getattr(families.family_of(root), "export", None)
    return export and export()


def _new_export(root: mx.array) -> Holder:
    holder = holder_of(root)  # Waits.
    families.family_of(root).export = ref(holder)
    exposure.note(holder)  # MLX's functions can cut plain arrays from this memory.
    return holder


def share(x: mx.array, shared_class: type) -> NDArray[Any]:
    """A writable ndarray on the memory of `x`, or a read-only one if a write could not reach `x`."""
    if x.size == 0:
        return np.array(to_numpy(x))
    with LOCK:
        root, layout = origin(x)
        if x.dtype == mx.bfloat16 or not layout.writeable or id(root) in families.INCOMPLETE:
            return to_numpy(x)  # Waits.
        if type(root) is not shared_class:
            terms = [term.index for term in layout.terms]
            if any_traced(root, *terms):
                return to_numpy(x)  # Waits.
            families.family_of(root).export = None  # Here, since Ctrl-C may have cut the last parting short.
            if GPU and root.nbytes > COPY_BYTES:
                release_inputs(root)  # Waits. The end of its own evaluation holds it a little longer.
        # The views that the ndarray cannot reach stay on the old memory.
        reached = families.file_new_views(root).table.overlapping(resolved(layout))
        own = mlx_copy if type(root) is shared_class else _with_own_memory
        on_cpu(lambda: _switch(root, own(root), reached, shared_class))
        holder = _live_holder(root)
        return at_layout(_new_export(root) if holder is None else holder, layout)  # Waits.


def take_over(x: mx.array, shared_class: type) -> None:
    """The plain `x` has just become an `Array`. If other libraries can write to its memory, it goes on sharing that."""
    with LOCK:
        if writers := exposure.writers(x):  # Waits.
            holder = _new_export(x)
            for writer in writers:
                exposure.keep_with(writer, holder)
            x.__class__ = shared_class


def stop_sharing(root: mx.array) -> None:
    """Part `root` from the ndarrays that share its memory, if any. They keep that memory. Hold `LOCK`."""
    if type(root) in SNAPSHOTS:
        holder = _live_holder(root)
        value = mlx_copy(root) if holder is None else _copied(holder, of_root(root))
        recent = families.file_new_views(root).recent  # All that share the memory were cut from its present value.
        on_cpu(_switch, root, value, [*recent.values()], type(root).__base__)  # type: ignore[arg-type]


@contextmanager
def sharing_resumed(root: mx.array) -> Iterator[None]:
    """At the end, give `root` and its views back the memory that ndarrays share now, whatever was written between."""
    if type(root) not in SNAPSHOTS or (holder := _live_holder(root)) is None:
        yield
        return
    with LOCK:
        cls, value, family = type(root), mlx_copy(root), families.file_new_views(root)
        shared = [entry for entry in family.recent.values() if type(entry()) is cls]
    try:
        yield
    finally:
        with LOCK:
            on_cpu(_switch, root, value, shared, cls)
            family.export = ref(holder)


def snapshot(x: mx.array) -> mx.array:
    """The present values of an array that shares its memory, as a plain array that does not."""
    with LOCK:
        root, layout = origin(x)
        holder = _live_holder(root)
        # A small part is copied even when no ndarray is left, since sharing anew could cost a copy of the root.
        if holder is None and 8 * x.nbytes >= root.nbytes:
            stop_sharing(root)
        if type(root) not in SNAPSHOTS or x.size == 0:
            return mlx_copy(x)
        holder = holder_of(root) if holder is None else holder
        if layout.terms and resolved(layout).terms:
            return strided.cut(_copied(holder, of_root(root)), layout)
        # What a broadcast repeats is copied once.
        shape = tuple(extent if stride else 1 for extent, stride in zip(layout.shape, layout.strides, strict=True))
        return on_cpu(mx.broadcast_to, _copied(holder, layout._replace(shape=shape)), layout.shape)


def picked(x: mx.array, pick: Callable[[mx.array], mx.array]) -> mx.array:
    """`pick(snapshot(x))`. From a large array the entries are taken at once, which spares a copy of it all."""
    with LOCK:
        root, layout = origin(x)
        if x.nbytes > COPY_BYTES and not TRACES and _live_holder(root) is not None:
            result = mlx_copy(pick(strided.cut(mlx_copy(root), resolved(layout))))
            if not is_traced(result):
                return _copied(holder_of(result), of_root(result)) if result.size else result  # Waits.
        return pick(snapshot(x))


def as_buffer(x: mx.array, shared_class: type) -> memoryview:
    """The buffer of `share`."""
    _swallowed.failure = None
    try:
        return share(x, shared_class).data  # Waits.
    except RuntimeError as error:
        _swallowed.failure = id(x), error
        raise


def as_ndarray(x: mx.array, shared_class: type, dtype: Any, copy: bool | None) -> NDArray[Any]:
    """The ndarray of `share`, or a copy if one is asked for or needed."""
    key, error = vars(_swallowed).pop("failure", None) or (None, None)
    if error and key == id(x):
        raise error
    is_copy = copy or (dtype is not None and np.dtype(dtype) != dtypes.TO_NUMPY[x.dtype])
    return np.array(to_numpy(x) if is_copy else share(x, shared_class), dtype, copy=copy)  # Waits.
