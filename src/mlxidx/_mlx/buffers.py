"""The memory of an evaluated array, seen from NumPy."""

import ctypes
import sys
from typing import Any, Final

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._mlx.objects import mlx_copy, unwrap

# Up to this size a copy costs less than asking MLX whether anything else holds the memory.
COPY_BYTES: Final = 2**19
_FULL_RO: Final = 0x11C  # Python's request for a buffer of any layout.


class Holder(mx.array):
    """A handle that nobody updates. MLX's buffer pins a Python object and not its data, so this one gives it."""

    __slots__ = ()
    if sys.version_info >= (3, 12):  # MLX's own, whatever becomes of `mx.array`'s.
        __buffer__ = mx.array.__buffer__


def holder(x: mx.array) -> Holder:
    """A holder of the present values of `x`."""
    handle: Any = unwrap(x)
    handle.__class__ = Holder
    return handle


def writable(x: mx.array) -> NDArray[Any]:
    """The memory of `x`, of any dtype but bfloat16. A write shows in every array that shares that memory."""
    return _with_numpys_types(np.asarray(memoryview(holder(x))))  # type: ignore[arg-type]


def memory(held: Holder) -> NDArray[np.uint8]:
    """The bytes of an evaluated, row-major array that is not empty. They keep `held` alive."""
    return np.asarray(memoryview(held)).reshape(-1).view(np.uint8)  # type: ignore[arg-type]


def address(x: mx.array) -> int:
    """Where the first entry of an evaluated array lies, for any dtype and layout."""
    view = (ctypes.c_size_t * 10)()  # A `Py_buffer`, which begins with that address.
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(holder(x)), view, _FULL_RO)
    found: int = view[0]
    ctypes.pythonapi.PyBuffer_Release(view)
    return found


def holder_of(values: NDArray[Any]) -> object:
    """The object whose buffer `values` are a view of, if any."""
    base: Any = values
    while hasattr(base, "base"):  # NumPy's stride tricks put an object of their own in the chain.
        base = base.base
    return base.obj if isinstance(base, memoryview) else base


def read_only(x: mx.array) -> NDArray[Any]:
    """The same memory, which no flag of NumPy's can make writable."""
    return _with_numpys_types(np.asarray(memoryview(holder(x)).toreadonly()))  # type: ignore[arg-type]


def glance(x: mx.array) -> NDArray[Any]:
    """`read_only` in half the time, for code of ours that neither writes to the result nor passes it on."""
    handle: Any = mlx_copy(x)
    handle.__class__ = Holder
    return np.asarray(memoryview(handle))


def _with_numpys_types(values: NDArray[Any]) -> NDArray[Any]:
    # MLX 0.32.5 calls int64 `long long`, which compiled code takes for another type than NumPy's int64.
    char = values.dtype.char
    return values.view(np.int64 if char == "q" else np.uint64) if char in "qQ" else values


def zeros(shape: tuple[int, ...], dtype: mx.Dtype) -> mx.array:
    """`mx.zeros` for a shape that is not empty. The CPU of MLX 0.32.5 writes bytes twice as fast as wider items."""
    return mx.squeeze(mx.view(mx.zeros((*shape, dtype.size), mx.uint8), dtype), -1)


def copy_of(dense: NDArray[Any], dtype: mx.Dtype) -> mx.array:
    """An evaluated, row-major array with memory of its own, from an aligned, row-major ndarray."""
    # MLX 0.32.5 refuses a negative stride even on an axis of length 1, so the strides are made anew.
    # Without the explicit dtype it narrows float64.
    return mx.array(dense.ravel().reshape(dense.shape), dtype=dtype)
