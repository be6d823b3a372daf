"""complex128 arrays, which NumPy computes, and the translation of values to and from NumPy."""

from collections.abc import Iterator
from typing import Any, Final

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._array import export, strided
from mlxidx._array.array import Array, SharedArray, view_of, wrap
from mlxidx._array.families import origin
from mlxidx._array.layout import Layout
from mlxidx._array.scalars import as_mutable, is_scalar
from mlxidx._array.size_check import refuse_oversized
from mlxidx._array.steps import BROADCAST, Kind
from mlxidx._base import dtypes, promotion
from mlxidx._base.axes import Shape
from mlxidx._base.convert import from_numpy, to_numpy
from mlxidx._base.foreign import fetched
from mlxidx._mlx.streams import on_cpu
from mlxidx._mlx.threads import LOCK
from mlxidx._mlx.tracing import any_traced

# The step from a root to any layout in it.
_LOCATED: Final = Kind(strided.cut, lambda _, layout: layout)


class _Pairs:
    """The storage. Python lets a class gain a base only if it has one besides `object`."""

    __slots__ = ("__weakref__", "_pairs")
    # float64, with the two parts along one more axis. Views of it serve as views of the complex array and its parts.
    _pairs: Array


class Complex128Array(_Pairs):
    """An array of dtype complex128. It has the interface of `Array`, but NumPy computes it, eagerly."""

    __slots__ = ()
    __module__ = "mlxidx"

    dtype = dtypes.complex128
    itemsize = 16

    def __init__(self, pairs: Array) -> None:
        self._pairs = pairs

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._pairs.shape[:-1]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._pairs.ndim - 1

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._pairs.size // 2

    @property
    def nbytes(self) -> int:
        """The size of the elements in bytes."""
        return self._pairs.nbytes

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of a 0-d array")
        return len(self._pairs)

    def __iter__(self) -> Iterator["Complex128Array"]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any, /) -> "Complex128Array":
        key = host_key(fetched(key))
        if any(isinstance(entry, (np.ndarray, list)) for entry in (key if isinstance(key, tuple) else [key])):
            refuse_oversized(lambda args, _: args[0][args[1]], (self, key), {})
        with LOCK:
            found = to_host(self)[key]
            return as_mutable(from_host(found)) if isinstance(found, np.ndarray) else from_host(found)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        values = np.asarray(to_host(value), np.complex128)
        self._pairs[(*(key if isinstance(key, tuple) else [key]), slice(None))] = _as_pairs(values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """An ndarray whose writes reach this array, until the array itself is next updated."""
        if copy or self.ndim == 64 or not origin(self._pairs)[1].writeable:
            values = np.array(to_host(self), dtype)
            values.flags.writeable = bool(copy)
            return values
        return np.array(export.share(self._pairs, SharedArray).view(np.complex128)[..., 0], dtype, copy=copy)


def pairs_of(z: Complex128Array) -> Array:
    """The storage of `z`, with the real and imaginary parts along a last axis."""
    return z._pairs


def layout_of(x: Any) -> Layout:
    """Where an array of either class lies in its root. That of complex128 has one more axis, for the parts."""
    return origin(pairs_of(x) if isinstance(x, Complex128Array) else x)[1]


def host_key(key: Any) -> Any:
    """An index with NumPy's values in place of ours. Indices carry no gradient, so they may be traced by it."""
    if isinstance(key, tuple):
        return tuple(map(host_key, key))
    if isinstance(key, mx.array):
        return to_numpy(key)[()] if is_scalar(key) else to_numpy(key)  # Waits.
    return key


def _refuse_traced(x: mx.array) -> None:
    if any_traced(x):
        raise TypeError(
            "complex128 is computed by NumPy, which grad, jvp, vmap and compile cannot trace; "
            "use float32 or complex64 inside a transformed function"
        )


def _values(pairs: Array) -> NDArray[Any]:
    with LOCK:
        root, layout = origin(pairs)
        if not pairs.size:
            empty = np.empty(pairs.shape[:-1], np.complex128)
            empty.flags.writeable = layout.writeable
            return empty
        _refuse_traced(root)
        whole = layout._replace(shape=layout.shape[:-1], strides=layout.strides[:-1])
        return export.at_layout(export.holder_of(root), whole, np.complex128)  # Waits.


def to_host(value: Any) -> Any:
    """An argument for a NumPy call, which must not write to it. The memory of our arrays is shared."""
    if isinstance(value, Complex128Array):
        return _values(value._pairs).copy() if is_scalar(value) else _values(value._pairs)
    if isinstance(value, mx.array):
        if value.dtype in dtypes.INEXACT:
            _refuse_traced(value)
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


def _as_pairs(values: NDArray[Any]) -> Array:
    flat = wrap(from_numpy(np.ascontiguousarray(values).reshape(-1, 1).view(np.float64)))
    return on_cpu(flat.reshape, (*values.shape, 2))


def _as_view(values: NDArray[Any]) -> Array | Complex128Array | None:
    """Our view of the same elements, if `values` is NumPy's view of a complex128 array that `to_host` gave it."""
    if not values.size or (place := export.located(values)) is None:
        return None
    root, offset = place
    layout = Layout(mx.float64, values.shape, values.strides, offset, (), values.flags.writeable)
    if values.dtype == np.complex128:
        layout = layout._replace(shape=(*values.shape, 2), strides=(*values.strides, 8))
        return as_mutable(Complex128Array(on_cpu(view_of, root, _LOCATED, layout)))
    return on_cpu(view_of, root, _LOCATED, layout) if values.dtype == np.float64 else None


def from_host(value: Any) -> Any:
    """The result of a NumPy call, with our arrays in place of NumPy's."""
    if isinstance(value, (np.ndarray, np.generic)):
        values = np.asarray(value)
        if (view := _as_view(values)) is not None:
            return view
        if values.dtype != np.complex128:
            return wrap(from_numpy(values))
        pairs = _as_pairs(values)
        return Complex128Array(pairs if values.flags.writeable else on_cpu(view_of, pairs, BROADCAST, pairs.shape))
    if isinstance(value, (list, tuple)):
        items = map(from_host, value)
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return value
