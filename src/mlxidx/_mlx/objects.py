"""`mx.array` as a Python object: a handle on an immutable value, whose class can be changed in place."""

import ctypes
import sys
from collections.abc import Callable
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


def add_base(cls: type, base: type) -> None:
    """Put `base` first among the bases of `cls`, which already exists."""
    cls.__bases__ = (base, *cls.__bases__)


def route_buffer_through_python(cls: type) -> None:
    """Stop `cls` from inheriting MLX's buffer, which is writable and dangles after an update."""
    if sys.version_info < (3, 12):
        # Python 3.11 ignores `__buffer__`. With the C slot empty, NumPy calls `__array__` instead.
        # `tp_as_buffer` is word 20 of a type object, and `bf_getbuffer` the first word behind it.
        procedures = ctypes.c_size_t.from_address(id(cls) + 20 * ctypes.sizeof(ctypes.c_size_t)).value
        ctypes.c_size_t.from_address(procedures).value = 0
