"""Handing an array's data to NumPy and other libraries, so that neither side can change the other."""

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
