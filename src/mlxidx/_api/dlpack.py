"""The DLPack export. NumPy makes every capsule, so each has the version and the flags that the consumer asked for."""

import ctypes
from typing import Any, Final

import mlx.core as mx
import numpy as np

from mlxidx._array.complex128 import Complex128Array, to_host
from mlxidx._base.convert import to_numpy

_BFLOAT: Final = 4
# By the name of a capsule, the offset of its tensor's type code in the structures of dlpack.h.
_TYPE_CODE_AT: Final = {b"dltensor": 20, b"dltensor_versioned": 52}

_name_of: Final = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_address_of: Final = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def export(x: mx.array | Complex128Array, copy: bool | None, **options: Any) -> Any:
    """A capsule on the CPU: a copy, or with `copy=False` the memory that `np.asarray(x)` shares.

    A copy is the default because sharing slows every later read of `x`, and PyTorch writes to what it imports even
    if that is marked read-only.
    """
    shares = copy is not None and not copy
    if isinstance(x, Complex128Array):
        return (np.asarray(x) if shares else to_host(x)).__dlpack__(copy=not shares, **options)
    if x.dtype != mx.bfloat16:
        values = np.asarray(x) if shares else to_numpy(x, "DLPack export")  # Waits.
        return values.__dlpack__(copy=not shares, **options)
    # NumPy has no bfloat16, and the capsules of MLX 0.32.5 have no flags.
    capsule = export(x.view(mx.uint16), copy, **options)
    name = _name_of(capsule)
    ctypes.c_uint8.from_address(_address_of(capsule, name) + _TYPE_CODE_AT[name]).value = _BFLOAT
    return capsule
