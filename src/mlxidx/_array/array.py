"""The `Array` class: construction, indexing and iteration.

It inherits the other methods from `_api.methods.ArrayMethods`.
"""

import operator
from collections.abc import Iterator
from threading import get_ident
from typing import TYPE_CHECKING, Any
from weakref import getweakrefcount

import mlx.core as mx
from numpy.typing import NDArray

from mlxidx._array import export, families, indexed, views, windows
from mlxidx._array.families import attach
from mlxidx._array.scalars import as_mutable, is_scalar
from mlxidx._array.steps import BROADCAST, NATIVE_KEY, SELECT, Kind
from mlxidx._array.write_queue import note_result
from mlxidx._base import device
from mlxidx._base.axes import as_shape
from mlxidx._base.convert import as_array
from mlxidx._base.foreign import fetched
from mlxidx._indexing import access, any_size, facts
from mlxidx._indexing.basic import NATIVE_BOUNDS, is_native, select, selected_shape
from mlxidx._indexing.forms import from_plan, parse
from mlxidx._indexing.key import make_plan
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.exposure import GUARDED, UNWATCHED, adopted, watch
from mlxidx._mlx.memory import MAX_BYTES, SHARED_SLACK, contiguous
from mlxidx._mlx.objects import SNAPSHOTS, mlx_copy, mlx_get, route_buffer_through_python, unwrap
from mlxidx._mlx.shapeless import DETECTED, detect, guarded, is_unguarded
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.tape import step
from mlxidx._mlx.threads import LOCK, MAIN_THREAD, pending_reads
from mlxidx._mlx.traces import TRACES, note_new
from mlxidx._mlx.tracing import schedule

if TYPE_CHECKING:
    from mlxidx._api.methods import ArrayMethods as _Base
else:
    _Base = mx.array


class Array(_Base):
    """An MLX array that follows the array API standard and NumPy's indexing. Make one with `asarray`."""

    __slots__ = ()
    __module__ = "mlxidx"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # MLX's constructor would narrow int64 and float64 without a word.
        raise TypeError("Array cannot be called; make one with asarray")

    def __getitem__(self, key: Any, /) -> "Array":
        """Read with any NumPy key. A key without arrays gives a view that writes through."""
        if DETECTED and is_unguarded():
            return _read_any_size(self, key)
        if type(self) is Array and get_ident() == MAIN_THREAD:
            if type(key) is Array or (type(key) is tuple and key and type(key[0]) is Array):
                indices = key if type(key) is tuple else (key,)
                if indices[0].ndim and (picked := indexed.read_again(self, indices)) is not None:
                    return wrap(picked)
            elif (
                # The commonest key is judged here, which saves a fifth of its time.
                type(key.start) in NATIVE_BOUNDS and type(key.stop) in NATIVE_BOUNDS
                if type(key) is slice and key.step is None
                else (shape := self.shape) and is_native(key, shape)
            ):
                try:
                    with LOCK:
                        # For a bare integer MLX 0.32.5 gathers, which copies and has no second derivative.
                        result: Any = mlx_get(self, (key,) if type(key) is int else key)
                        if result.ndim or key is ... or (type(key) is tuple and ... in key):
                            attach(result, self, NATIVE_KEY, key)
                        elif self.nbytes > SHARED_SLACK or families.record_of(self):
                            result = facts.inherit(without_parent(result, self), self)
                        elif id(self) in facts.TABLE:
                            facts.inherit(result, self)
                        result.__class__ = Array
                        if TRACES:
                            note_new(result)
                        return result
                except (ValueError, RuntimeError):
                    pass  # float64 on a GPU, or a bound beyond int32.
            with LOCK:  # Or another thread could write to an index between its check and its use.
                if (found := parse(key, self.shape)) is not None:
                    indexed.note_read(self)
                    return wrap(with_cpu_fallback(access.read_key, self, found))
        return with_cpu_fallback(_read, self, fetched(key))

    def __setitem__(self, key: Any, value: Any, /) -> None:
        """Write with any NumPy key. With repeated indices the last value wins."""
        if DETECTED and is_unguarded():
            return _write_any_size(self, key, value)
        if type(key) is not Array and type(self) is Array and get_ident() == MAIN_THREAD:
            kind = type(value)
            if (kind is Array or kind is float or kind is int) and is_native(key, self.shape):
                with LOCK:
                    if views.assign_natively(self, key, value):
                        return None
        if type(value) is type(self) is Array:
            with LOCK:
                if indexed.store_again(self, key, value):
                    return None
        key, value = fetched(key), fetched(value)
        with LOCK:
            return with_cpu_fallback(_write, self, key, value)

    def __iter__(self) -> Iterator["Array"]:  # type: ignore[override]
        """Iterate over the first axis. The rows of an array of two or more axes are views."""
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d array")
        return counted(self, map(self.__getitem__, range(len(self))))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:  # type: ignore[override]
        """An ndarray whose writes reach this array, until the array itself is next updated."""
        return export.as_ndarray(self, SharedArray, dtype, copy)  # Waits.

    def __buffer__(self, flags: int, /) -> memoryview:
        return export.as_buffer(self, SharedArray)  # Waits.


class SharedArray(Array):
    """What an `Array` is while NumPy may write to its memory."""

    __slots__ = ()
    __module__ = "mlxidx"


SharedArray.__name__ = SharedArray.__qualname__ = "Array"
SNAPSHOTS[SharedArray] = export.snapshot
GUARDED.update((Array, SharedArray))
facts.watch(Array, indexed.source_of)
route_buffer_through_python(Array)
route_buffer_through_python(SharedArray)


def wrap(fresh: Any) -> Array:
    """Turn a handle that nobody else holds into an `Array`."""
    if fresh.nbytes > MAX_BYTES:
        device.check_size(fresh.shape, fresh.dtype)
    if UNWATCHED:
        watch()
    fresh.__class__ = Array
    if TRACES:
        note_new(fresh)
    if get_ident() != MAIN_THREAD:
        schedule(fresh)
    return fresh


def without_parent(result: mx.array, source: object) -> mx.array:
    """A result of `source` that is no view, and so must not keep the memory of a large root alive."""
    while isinstance(source, (list, tuple)) and len(source) == 1:
        source = source[0]
    if type(source) is not Array or not (getweakrefcount(source) or source.nbytes > SHARED_SLACK):
        return result
    if (root := families.root_of(source)).nbytes <= SHARED_SLACK:
        return result
    # An element or a view has its root's whole buffer, and MLX hands back its argument where there is nothing to do.
    is_part = result.size in (1, source.size) and code(result.dtype) == code(source.dtype)
    if is_part and 2 * result.nbytes < root.nbytes:
        result = with_cpu_fallback(contiguous, result)
    pending_reads.add(id(root))
    note_result(result, root)
    return result


def as_view(fresh: mx.array, base: mx.array, kind: Kind, argument: Any) -> Array:
    """`wrap` for values that a step cuts from `base`. Hold `LOCK` from the cut on.

    A plain array is a value: its own writes cannot be seen, so the view is one of a new array with its values.
    The same goes for a scalar, as in NumPy.
    """
    if (own := adopted(base)) is not base:
        base, fresh = own, mlx_copy(kind.cut(own, argument))
    if is_scalar(base):
        base = unwrap(base)
        fresh = mlx_copy(kind.cut(base, argument))
        if not fresh.ndim and kind is not BROADCAST:
            return wrap(fresh)
    view = wrap(fresh)
    base = base if isinstance(base, Array) else wrap(mlx_copy(base))
    attach(view, base, kind, argument)
    view.__class__ = type(base) if view.size else Array
    return view


def view_of(base: mx.array, kind: Kind, argument: Any) -> Array:
    """A write-through view of `base`, which must be the user's own object and not a handle on it."""
    if kind is BROADCAST:
        # The view itself is free, but MLX 0.32.5 crashes in most operations on one that would not fit.
        argument = as_shape(argument)
        device.check_size(argument, base.dtype)
    if type(base) is Array and base.ndim and kind.is_native and get_ident() == MAIN_THREAD:
        return step(_native_view, base, kind, argument)
    with LOCK:
        return as_view(mlx_copy(kind.cut(mlx_copy(base), argument)), base, kind, argument)


def _native_view(base: Array, kind: Kind, argument: Any) -> Array:
    """`view_of` on the main thread, for a step that is one operation of MLX's and a base that is not 0-d."""
    with LOCK:
        view: Any = kind.cut(base, argument)
        attach(view, base, kind, argument)
    view.__class__ = Array
    return view


def _is_integer(entry: Any) -> bool:
    return isinstance(entry, mx.array) and is_scalar(entry) and code(entry.dtype) in facts.INTEGRAL


def _fixed(entry: Any) -> Any:
    """An entry of a key, in a form that later writes cannot change."""
    if isinstance(entry, slice):
        return slice(*(end if end is None else operator.index(end) for end in (entry.start, entry.stop, entry.step)))
    if isinstance(entry, mx.array):
        return unwrap(entry)
    return entry if entry is None or entry is ... else operator.index(entry)


def _read_any_size(x: Array, key: Any) -> Array:
    return guarded("indexing", lambda: x[key], (x, key), lambda: any_size.read(unwrap(x), key))


def _write_any_size(x: Array, key: Any, value: Any) -> None:
    before, is_alone = unwrap(x), families.is_alone(x)
    twin = (lambda: any_size.written(before, key, value)) if is_alone else None
    guarded("assignment", lambda: x.__setitem__(key, value), (x, key, value), twin, x)


def counted(x: Array, parts: Iterator[Array]) -> Iterator[Array]:
    """The rows or elements of `x`, whose number a shapeless replay must not change."""
    if not is_unguarded():
        return parts
    listed = list(parts)
    return iter(guarded("iteration", lambda: listed, x, target=x))


def through_windows(x: Any, key: Any) -> tuple[Array, Any] | None:
    """If `key` has slices with traced ends: the view of `x` that they select, and what is left of the key."""
    found, rest = windows.split(key, x.shape)
    for window in found:
        x = view_of(x, windows.WINDOW, window)
    return (x, rest) if found else None


def _read(x: Array, key: Any) -> Array:
    if detect() and is_unguarded():
        return _read_any_size(x, key)
    if TRACES and (rest := through_windows(x, key)):
        return rest[0][rest[1]]
    plan = make_plan(key, x.shape)
    if plan.indices:
        entries = key if isinstance(key, tuple) else (key,)
        with LOCK:
            if sum(map(_is_integer, entries)) == len(plan.indices):
                # Scalars are integers, whose values stay on the device until a write needs them.
                result = mlx_copy(access.read(mlx_copy(x), plan))
                if result.ndim or any(entry is ... for entry in entries):
                    return as_view(result, x, SELECT, tuple(map(_fixed, entries)))
                if type(x) is Array:
                    return wrap(result)
            if type(x) is SharedArray:
                return wrap(mlx_copy(export.picked(x, lambda values: access.read(values, plan))))
        indexed.note_read(x)
        return wrap(access.read(facts.handle(x), plan))
    with LOCK:
        if plan.is_view or type(x) is SharedArray:
            view = as_view(select(x, plan.basic), x, SELECT, plan.basic)
            return as_mutable(view) if plan.is_view else wrap(unwrap(view))
        return wrap(without_parent(select(x, plan.basic), x))


def _write(x: Array, key: Any, value: Any) -> None:
    if detect() and is_unguarded():
        return _write_any_size(x, key, value)
    if TRACES and (rest := through_windows(x, key)):
        return rest[0].__setitem__(rest[1], value)
    if (found := parse(key, x.shape)) is not None:
        return indexed.write(x, found, access.read_values(value, x.dtype))
    plan = make_plan(key, x.shape)
    if plan.is_view and views.is_selection(value, x, plan.basic):
        return
    values = as_array(value, x.dtype)
    if values.size == x.size:
        values = without_parent(values, value)
    if not plan.indices:
        views.assign(x, plan.basic, access.fitted(values, selected_shape(x.shape, plan.basic)))
    elif (part := access.without_indices(x, plan, values)) is not None:
        views.assign(x, plan.basic, part)
    else:
        indexed.write(x, from_plan(plan, x.ndim, "raise"), values)
