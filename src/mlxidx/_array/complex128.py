"""complex128 arrays, which hold NumPy data, and the translation of values to and from NumPy."""

from collections.abc import Iterator
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._array.array import wrap
from mlxidx._array.size_check import refuse_oversized
from mlxidx._base import dtypes, promotion
from mlxidx._base.axes import Shape
from mlxidx._base.convert import from_numpy, to_numpy
from mlxidx._mlx.tracing import is_traced


class _HostArray:
    """The storage. Python lets a class gain a base only if it has one besides `object`."""

    __slots__ = ("__weakref__", "_values")
    _values: NDArray[Any]


class Complex128Array(_HostArray):
    """An array of dtype complex128. It has the interface of `Array`, but NumPy computes it, eagerly."""

    __slots__ = ()
    __module__ = "mlxidx"

    dtype = dtypes.complex128
    itemsize = 16

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._values.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._values.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._values.size

    @property
    def nbytes(self) -> int:
        """The size of the elements in bytes."""
        return self._values.nbytes

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator["Complex128Array"]:
        return map(from_host, self._values)

    def __getitem__(self, key: Any, /) -> "Complex128Array":
        key = host_key(key)
        if any(isinstance(entry, (np.ndarray, list)) for entry in (key if isinstance(key, tuple) else [key])):
            refuse_oversized(lambda args, _: args[0][args[1]], (self, key), {})
        return from_host(self._values[key])

    def __setitem__(self, key: Any, value: Any, /) -> None:
        self._values[host_key(key)] = to_host(value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """A copy of the values, which are updated in place. It is read-only unless a copy was asked for."""
        if copy is False:
            raise ValueError("a complex128 array cannot be given to NumPy without a copy")
        values = np.array(self._values, dtype)
        # A caller that asked for no copy would take a write to this one for a write to the array.
        values.flags.writeable = bool(copy) or values.dtype != self._values.dtype
        return values


def host_key(key: Any) -> Any:
    """An index with NumPy arrays in place of ours. Indices carry no gradient, so they may be traced by it."""
    if isinstance(key, tuple):
        return tuple(map(host_key, key))
    return to_numpy(key) if isinstance(key, mx.array) else key  # Waits.


def to_host(value: Any) -> Any:
    """An argument for a NumPy call. The data of a complex128 array is shared; the user's own is not."""
    if isinstance(value, Complex128Array):
        return value._values
    if isinstance(value, mx.array):
        if value.dtype in dtypes.INEXACT and is_traced(value):
            raise TypeError(
                "complex128 is computed by NumPy, which grad, jvp, vmap and compile cannot trace; "
                "use float32 or complex64 inside a transformed function"
            )
        return to_numpy(value, "complex128 arithmetic")  # Waits.
    if isinstance(value, (mx.Dtype, dtypes.Complex128)):
        return dtypes.TO_NUMPY[value]
    if isinstance(value, np.ndarray):
        return value.astype(value.dtype.newbyteorder("="))
    if isinstance(value, np.generic):
        return value if promotion.follows_numpy() else value.item()
    if type(value) in (list, tuple):
        return type(value)(map(to_host, value))
    return value


def from_host(value: Any) -> Any:
    """The result of a NumPy call, with our arrays in place of NumPy's."""
    if isinstance(value, (np.ndarray, np.generic)):
        values = np.asarray(value)
        return Complex128Array(values) if values.dtype == np.complex128 else wrap(from_numpy(values))
    if isinstance(value, (list, tuple)):
        items = map(from_host, value)
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return value
