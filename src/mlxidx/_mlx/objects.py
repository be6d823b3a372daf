"""`mx.array` as a Python object: a handle on an immutable value, whose class can be changed in place."""

import ctypes
import sys
from typing import Final

import mlx.core as mx

# A new plain handle on the same data: later updates of either one leave the other alone.
unwrap: Final = mx.array.__copy__

# MLX's own operators, whatever the class of the array. `mlx_set(x, (), value)` points `x` at `value` without a copy.
mlx_get: Final = mx.array.__getitem__
mlx_set: Final = mx.array.__setitem__


def add_base(cls: type, base: type) -> None:
    """Put `base` first among the bases of `cls`. MLX's metaclass refuses a class statement with two."""
    cls.__bases__ = (base, *cls.__bases__)


def route_buffer_through_python(cls: type) -> None:
    """Stop `cls` from inheriting MLX's buffer, which is writable and dangles after an update."""
    if sys.version_info < (3, 12):
        # Python 3.11 ignores `__buffer__`. With the C slot empty, NumPy calls `__array__` instead.
        # `tp_as_buffer` is word 20 of a type object, and `bf_getbuffer` the first word behind it.
        procedures = ctypes.c_size_t.from_address(id(cls) + 20 * ctypes.sizeof(ctypes.c_size_t)).value
        ctypes.c_size_t.from_address(procedures).value = 0
