"""Handing an array's data to NumPy and other libraries, so that neither side can change the other."""

import ctypes
import sys
import threading
from typing import Any, Final

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base.convert import to_numpy

# NumPy swallows an error from `__buffer__` and tries `__array__`, by when MLX has forgotten the error.
_swallowed: Final = threading.local()


def as_buffer(x: mx.array, flags: int, /) -> memoryview:
    """A read-only buffer on the present values of `x`."""
    _swallowed.failure = None
    try:
        return to_numpy(x).data  # Waits.
    except RuntimeError as error:
        _swallowed.failure = id(x), error
        raise


def as_ndarray(x: mx.array, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    """The present values of `x`: shared and read-only, or a writable copy if one is asked for."""
    key, error = vars(_swallowed).pop("failure", None) or (None, None)
    if error and key == id(x):
        raise error
    return np.array(to_numpy(x), dtype, copy=copy)  # Waits.


def route_buffer_through_python(cls: type) -> None:
    """Stop `cls` from inheriting MLX's buffer, which is writable and dangles after an update."""
    if sys.version_info < (3, 12):
        # Python 3.11 ignores `__buffer__`. With the C slot empty, NumPy calls `__array__` instead.
        # `tp_as_buffer` is word 20 of a type object, and `bf_getbuffer` the first word behind it.
        procedures = ctypes.c_size_t.from_address(id(cls) + 20 * ctypes.sizeof(ctypes.c_size_t)).value
        ctypes.c_size_t.from_address(procedures).value = 0
