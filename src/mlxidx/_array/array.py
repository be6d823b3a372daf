"""The `Array` class: construction, indexing and iteration.

It inherits the other methods from `_api.methods.ArrayMethods`.
"""

from collections.abc import Iterator
from threading import get_ident
from typing import TYPE_CHECKING, Any, Final

import mlx.core as mx

from mlxidx._array import export, views
from mlxidx._array.steps import BROADCAST, SELECT, Kind
from mlxidx._array.views import attach
from mlxidx._array.write_queue import note_write, overwrite
from mlxidx._base import device
from mlxidx._base.axes import Shape, as_shape
from mlxidx._base.convert import as_array, scalar
from mlxidx._indexing import access
from mlxidx._indexing.backends import small
from mlxidx._indexing.basic import select, selected_shape
from mlxidx._indexing.key import make_plan
from mlxidx._mlx import streams
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.memory import MAX_BYTES
from mlxidx._mlx.objects import mlx_get, mlx_set, route_buffer_through_python, unwrap
from mlxidx._mlx.streams import LOCK, with_cpu_fallback
from mlxidx._mlx.tracing import MAIN_THREAD, schedule

if TYPE_CHECKING:
    from mlxidx._api.methods import ArrayMethods as _Base
else:
    _Base = mx.array

_acquire: Final = LOCK.acquire
_release: Final = LOCK.release


class Array(_Base):
    """An MLX array that follows the array API standard and NumPy's indexing. Make one with `asarray`."""

    __slots__ = ()
    __module__ = "mlxidx"

    __array__ = export.as_ndarray  # type: ignore[assignment]
    __buffer__ = export.as_buffer

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # MLX's constructor would narrow int64 and float64 without a word.
        raise TypeError("Array cannot be called; make one with asarray")

    def __getitem__(self, key: Any, /) -> "Array":
        """Read with any NumPy key. A key without arrays gives a view that writes through."""
        if type(key) is slice and (shape := self.shape):
            rows = range(shape[0])[key]
            if rows.step == 1 and get_ident() == MAIN_THREAD:
                _acquire()  # Half the cost of `with`, which counts here.
                try:
                    result: Any = mlx_get(self, slice(rows.start, rows.stop))
                    attach(result, self, SELECT, (rows,))
                    result.__class__ = Array
                    return result
                except ValueError:
                    pass  # float64 on a GPU.
                finally:
                    _release()
        elif type(key) is Array and (picked := small.take(self, key)) is not None:
            return wrap(picked)
        return with_cpu_fallback(_read, self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        """Write with any NumPy key. With repeated indices the last value wins."""
        with LOCK:
            if (
                type(value) in (int, float)
                and _is_within(key, self.shape)
                and code(dtype := self.dtype) not in streams.CPU_ONLY
                and get_ident() == MAIN_THREAD
                and views.is_alone(self)
            ):
                mlx_set(self, key, scalar(value, dtype))
                note_write(self)
            elif type(key) is type(value) is Array and (updated := small.put(self, key, value)) is not None:
                if views.is_alone(self):
                    overwrite([(self, updated, True)])
                else:
                    with_cpu_fallback(views.assign, self, (), updated)
            else:
                with_cpu_fallback(_write, self, key, value)

    def __iter__(self) -> Iterator["Array"]:  # type: ignore[override]
        """Iterate over the first axis. The rows of an array of two or more axes are views."""
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(len(self))) if self.ndim == 1 else _rows(self)


route_buffer_through_python(Array)


def _is_within(key: Any, shape: Shape) -> bool:
    """Whether `key` is one or more Python integers, each in range."""
    if type(key) is int:
        return bool(shape) and -shape[0] <= key < shape[0]
    if type(key) is not tuple or len(key) > len(shape):
        return False
    for index, length in zip(key, shape, strict=False):
        if type(index) is not int or not -length <= index < length:
            return False
    return True


def wrap(fresh: Any) -> Array:
    """Turn a handle that nobody else holds into an `Array`."""
    if fresh.nbytes > MAX_BYTES:
        device.check_size(fresh.shape, fresh.dtype)
    fresh.__class__ = Array
    if get_ident() != MAIN_THREAD:
        schedule(fresh)
    return fresh


def view_of(base: mx.array, kind: Kind, argument: Any) -> Array:
    """A write-through view of `base`, which must be the user's own object and not a handle on it."""
    if kind is BROADCAST:
        # The view itself is free, but MLX 0.32.5 crashes in most operations on one that would not fit.
        argument = as_shape(argument)
        device.check_size(argument, base.dtype)
    with LOCK:
        view = wrap(unwrap(kind.cut(unwrap(base), argument)))
        attach(view, base, kind, argument)
    return view


def _read(x: Array, key: Any) -> Array:
    plan = make_plan(key, x.shape)
    if plan.indices:
        return wrap(unwrap(access.read(unwrap(x), plan)))
    with LOCK:
        result = wrap(select(x, plan.basic))
        if plan.is_view:
            attach(result, x, SELECT, plan.basic)
    return result


def _write(x: Array, key: Any, value: Any) -> None:
    plan = make_plan(key, x.shape)
    if plan.is_view and views.is_selection(value, x, plan.basic) and views.is_writeable(x):
        return
    values = as_array(value, x.dtype)
    if plan.indices:
        views.assign(x, plan.basic, access.updated_selection(unwrap(x), plan, values))
    else:
        views.assign(x, plan.basic, access.fitted(values, selected_shape(x.shape, plan.basic)))


def _rows(x: Array) -> Iterator[Array]:
    # MLX copies an array that is written while a read of it is outstanding. Cutting rows ahead, in
    # blocks that double, makes a loop that reads and writes each row copy it once per block.
    start = 0
    while start < len(x):
        stop = min(2 * start + 1, len(x))
        block = [x[row] for row in reversed(range(start, stop))]
        while block:
            yield block.pop()
        start = stop
