"""Arrays from other data and other libraries."""

from typing import Any, Final, Literal, TypeAlias, get_args

import mlx.core as mx
import numpy as np

from mlxidx._array import export
from mlxidx._array.array import Array, SharedArray, without_parent, wrap
from mlxidx._array.complex128 import Complex128Array, from_host, layout_of, to_host
from mlxidx._array.scalars import as_mutable, is_scalar
from mlxidx._base import dtypes
from mlxidx._base.convert import as_array, ready_dtype
from mlxidx._base.device import Device, check_device
from mlxidx._base.dtypes import FallBackToNumPy
from mlxidx._base.foreign import fetched
from mlxidx._boundary.public import present
from mlxidx._indexing import facts
from mlxidx._mlx import buffers
from mlxidx._mlx.exposure import EXPOSED, adopted
from mlxidx._mlx.objects import mlx_copy, unwrap
from mlxidx._mlx.shapeless import detect
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.tape import adjust
from mlxidx._mlx.traces import TRACES

Order: TypeAlias = Literal["C", "F", "A", "K"]

DLPACK_CPU: Final = 1, 0


def asarray(
    obj: Any,
    /,
    dtype: Any = None,
    order: Order | None = None,
    *,
    device: Device | str | None = None,
    copy: bool | None = None,
) -> Array:
    """Make an array. An array of any library keeps its dtype; Python numbers take the default dtypes.

    An MLX array is shared and other data is copied. A scalar gives a new 0-d array, as in NumPy. `copy=False` turns a
    plain `mx.array` itself into an `Array`, since only then can writes to either be seen. `order` "C" or "F" copies
    what is not contiguous in that order.
    """
    if order is not None:
        return _in_order(asarray(obj, dtype, device=device, copy=copy), order, copy)
    if type(obj) is Array and dtype is None and device is None and not copy and obj.ndim:
        return obj
    detect()
    if type(obj) is mx.array and dtype is None and device is None and copy is None and obj.ndim and not TRACES:
        return wrap(mlx_copy(adopted(obj, is_kept=True) if EXPOSED else obj))
    if dtype is None and device is None and copy is None and (own := ready_dtype(obj)) and obj.ndim and not TRACES:
        return wrap(facts.from_host(with_cpu_fallback(buffers.copy_of, obj, own)))
    check_device(device)
    wanted = None if dtype is None else dtypes.as_dtype(dtype)
    is_ready = isinstance(obj, (mx.array, Complex128Array)) and wanted in (None, obj.dtype)
    if copy is not None and not copy:
        if not is_ready:
            change = "a change of dtype" if isinstance(obj, (mx.array, Complex128Array)) else type(obj).__name__
            raise ValueError(f"copy=False, but {change} cannot be had as an MLX array without a copy")
        if type(obj) is mx.array:
            export.take_over(wrap(obj), SharedArray)
        return as_mutable(obj)
    if is_ready and not copy and type(obj) is not mx.array and not is_scalar(obj):
        return obj
    return as_mutable(converted(obj, wanted))


def _in_order(x: Array, order: Order, copy: bool | None) -> Array:
    if order not in get_args(Order):
        raise ValueError(f'order must be "C", "F", "A" or "K", not {order!r}')
    if order in ("A", "K") or layout_of(x.T if order == "F" else x).is_row_major():
        return x
    if copy is not None and not copy:
        raise ValueError(f"copy=False, but this array of shape {x.shape} is not contiguous in order {order!r}")
    return x.T.copy().T if order == "F" else x.copy()


def converted(obj: Any, wanted: dtypes.DType | None = None) -> Array:
    """A new array with the values of `obj`. If it is 0-d, it is a scalar."""
    if hasattr(obj, "__dlpack__") and _numpy_cannot_read(obj):
        obj = mx.from_dlpack(obj, copy=True)
    elif EXPOSED and type(obj) is mx.array:
        obj = adopted(obj, is_kept=True)
    try:
        values = adjust(without_parent, unwrap(with_cpu_fallback(as_array, fetched(obj), wanted)), obj)
        return present(adjust(facts.converted, values, obj))
    except FallBackToNumPy:
        # In two steps, because NumPy warns when it asks PyTorch for a copy.
        return from_host(np.asarray(to_host(obj), np.complex128).copy())


def _numpy_cannot_read(x: Any) -> bool:
    """Whether `x` is another library's array on a GPU or of bfloat16. MLX reads those, but narrows float64."""
    if isinstance(x, (mx.array, Complex128Array, np.ndarray)):
        return False
    return x.__dlpack_device__()[0] != DLPACK_CPU[0] or "bfloat16" in str(getattr(x, "dtype", ""))


def from_dlpack(x: object, /, *, device: Device | str | None = None, copy: bool | None = None) -> Array:
    """Make an array from any DLPack producer, with its dtype. Another library's data is always copied."""
    if isinstance(x, (mx.array, Complex128Array)):
        return asarray(x, device=device, copy=copy)
    if copy is not None and not copy:
        raise BufferError(f"copy=False, but MLX cannot share the memory of a {type(x).__name__}")
    return asarray(x if _numpy_cannot_read(x) else np.from_dlpack(x), device=device)  # type: ignore[arg-type]
