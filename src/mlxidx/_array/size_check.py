"""The size check for calls that NumPy computes.

Where memory is overcommitted, as on macOS, NumPy gets any amount that it asks for, and the system kills the
process as it fills it. So a call that might ask for too much is first made on placeholders, for its shapes.
"""

import contextlib
import math
from collections.abc import Callable
from typing import Any, Final

import mlx.core as mx
import numpy as np

from mlxidx._array.array import wrap
from mlxidx._base import dtypes
from mlxidx._base.device import check_size
from mlxidx._base.dtypes import DType
from mlxidx._mlx.memory import MAX_BYTES

_NARROWED: Final[dict[DType, DType]] = {dtypes.complex128: mx.complex64, mx.float64: mx.float32}


def _is_array(value: Any) -> bool:
    return isinstance(getattr(value, "shape", None), tuple) and not isinstance(value, (np.generic, np.dtype))


def _most_elements(value: Any) -> int:
    """A bound on what `value` can multiply the size of a result by. `eye` squares an integer."""
    if _is_array(value):
        return max(math.prod(value.shape), 1)  # The `size` of a PyTorch tensor is a method.
    if isinstance(value, (int, np.integer)):
        return max(int(value) ** 2, 1)
    bound = 1
    if isinstance(value, (list, tuple)):
        for item in value:
            bound = min(bound * _most_elements(item), MAX_BYTES)
    return bound


def _stand_in(value: Any, placeholder: mx.array) -> Any:
    if _is_array(value):
        dtype = dtypes.as_dtype(getattr(value, "dtype", mx.float32))  # A memoryview or a DataFrame has none.
        return wrap(mx.broadcast_to(placeholder.astype(dtypes.native(_NARROWED.get(dtype, dtype))), value.shape))
    if type(value) in (list, tuple):
        return type(value)(_stand_in(item, placeholder) for item in value)
    return value


def refuse_oversized(call: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Raise MemoryError if the result of `call(args, kwargs)`, as complex128, would not fit."""
    if _most_elements((args, tuple(kwargs.values()))) * dtypes.complex128.size <= MAX_BYTES:
        return

    def dry_run(placeholder: mx.array) -> mx.array:
        result = None
        # Any other refusal is for the real call to make, or comes of the placeholders' having no values.
        with contextlib.suppress(ValueError, TypeError, IndexError, OverflowError, dtypes.FallBackToNumPy):
            options = {name: _stand_in(value, placeholder) for name, value in kwargs.items()}
            if options.get("dtype") is not None:
                options["dtype"] = mx.complex64
            result = call(_stand_in(args, placeholder), options)
        for part in result if isinstance(result, tuple) else [result]:
            if isinstance(part, mx.array):
                check_size(part.shape, dtypes.complex128 if part.dtype == mx.complex64 else part.dtype)
        return placeholder

    mx.vmap(dry_run)(mx.zeros(1))
