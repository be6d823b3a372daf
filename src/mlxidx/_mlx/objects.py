"""`mx.array` as a Python object: a handle on an immutable value, whose class can be changed in place."""

import ctypes
import sys
from collections import Counter
from collections.abc import Callable
from types import ModuleType
from typing import Any, Final

import mlx.core as mx

from mlxidx._mlx import tape

# MLX's own operators, whatever the class of the array. `mlx_set(x, (), value)` points `x` at `value` without a copy.
mlx_get: Final = mx.array.__getitem__
mlx_set: Final = mx.array.__setitem__
mlx_copy: Final = mx.array.__copy__

# How to unwrap the classes whose memory can change.
SNAPSHOTS: Final[dict[type, Callable[[Any], mx.array]]] = {}


def unwrap(x: mx.array) -> mx.array:
    """A new plain handle on the present values of `x`: later updates of either one leave the other alone."""
    handle = SNAPSHOTS.get(type(x), mlx_copy)(x)
    if tape.ACTIVE:
        tape.log("handle", None, (x,), handle)
    return handle


def _node(x: mx.array) -> int:
    # After the header of a nanobind object comes the offset of its C++ value, which here begins with a pointer.
    offset = ctypes.c_int32.from_address(id(x) + object.__basicsize__).value
    return ctypes.c_size_t.from_address(id(x) + offset).value


def is_same_value(a: mx.array, b: mx.array) -> bool:
    """Whether two handles stand for one node of the graph, as a copy does until either is written."""
    return _node(a) == _node(b)


def like_builtin(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, to stand for one of MLX's. As an attribute of a class, those are not given `self`."""
    vars(unbound := staticmethod(function)).update(vars(function))
    return unbound


def update_imported_names(before: dict[str, Any]) -> Counter[int]:
    """Point what `from mlx.core import ...` has taken to the functions that have replaced those of `before`.

    Return the number of such names, by the id of the old function.
    """
    counts = Counter[int]()
    new = {id(old): vars(mx)[name] for name, old in before.items() if vars(mx)[name] is not old}
    for owner, module in sys.modules.copy().items():
        if issubclass(type(module), ModuleType) and owner.partition(".")[0] != "mlxidx":
            names = object.__getattribute__(module, "__dict__")  # `vars` would run a module that loads lazily.
            if not new.keys().isdisjoint(map(id, names.values())):
                taken = {name: id(value) for name, value in names.copy().items() if id(value) in new}
                names.update({name: new[key] for name, key in taken.items()})
                counts.update(taken.values())
    return counts


def replace_functions(**functions: Callable[..., Any]) -> None:
    """Put `functions` in the place of MLX's own of those names."""
    vars(mx).update({name: like_builtin(function) for name, function in functions.items()})


def add_base(cls: type, base: type) -> None:
    """Put `base` first among the bases of `cls`, which already exists."""
    cls.__bases__ = (base, *cls.__bases__)


def intercept_calls(cls: type, call: Callable[..., Any]) -> None:
    """Make `call` the `__call__` of a class of MLX's."""
    # `tp_flags` is word 21 of a type object. Bit 8 makes it immutable, and with bit 11 calls go past `__call__`.
    ctypes.c_ulong.from_address(id(cls) + 21 * ctypes.sizeof(ctypes.c_size_t)).value &= ~(1 << 8 | 1 << 11)
    cls.__call__ = call  # type: ignore[method-assign]


def _buffer_slot(cls: type) -> ctypes.c_size_t:
    # `tp_as_buffer` is word 20 of a type object, and `bf_getbuffer` the first word behind it.
    procedures = ctypes.c_size_t.from_address(id(cls) + 20 * ctypes.sizeof(ctypes.c_size_t)).value
    return ctypes.c_size_t.from_address(procedures)


def route_buffer_through_python(cls: type) -> None:
    """Stop `cls` from inheriting MLX's buffer, which is writable and dangles after an update."""
    if sys.version_info < (3, 12):
        # Python 3.11 ignores `__buffer__`. With the C slot empty, NumPy calls `__array__` instead.
        _buffer_slot(cls).value = 0


def intercept_buffer(exporter: Callable[[mx.array], mx.array]) -> None:
    """Make a plain array `x` give MLX's buffer of `exporter(x)`. Call this once."""
    if sys.version_info >= (3, 12):
        mlx_buffer = mx.array.__buffer__
        mx.array.__buffer__ = lambda x, flags: mlx_buffer(exporter(x), flags)
    else:
        signature = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
        slot = _buffer_slot(mx.array)
        mlx_buffer = signature(slot.value)

        def get_buffer(x: mx.array, view: int, flags: int) -> int:
            try:
                return mlx_buffer(exporter(x), view, flags)
            except BaseException:  # ctypes cannot pass an error on. NumPy then meets it in `__array__`.
                return -1

        callback = signature(get_buffer)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))  # The class outlives this module.
        slot.value = ctypes.cast(callback, ctypes.c_void_p).value or 0
