"""The methods and properties that rearrange, reinterpret or copy an array, in MLX's and NumPy's spellings."""

import math
import operator
from itertools import pairwise
from typing import Any, Final

import mlx.core as mx
import numpy as np

from mlxidx._api import data_types, elementwise, manipulation
from mlxidx._api.install import install, method
from mlxidx._array import views
from mlxidx._array.array import Array, view_of
from mlxidx._array.complex128 import Complex128Array, from_host, to_host
from mlxidx._array.steps import BITS, RESHAPE
from mlxidx._base import dtypes
from mlxidx._base.axes import integers, single_axis
from mlxidx._base.device import on_stream, routed
from mlxidx._base.dtypes import DType
from mlxidx._base.tracing import schedule
from mlxidx._boundary import complex128_by, public

# NumPy's `ravel` shares only contiguous memory, which is stricter than its `reshape`.
_CONTIGUOUS: Final = RESHAPE._replace(mirror=lambda shadow, _: np.asarray(shadow, order="C", copy=False))


def _spread(arguments: tuple[Any, ...]) -> tuple[int, ...]:
    """Integers that were given one by one or as one sequence."""
    return integers(arguments[0] if len(arguments) == 1 else arguments)


def _read_only(x: Array) -> Array:
    """For a copy that would be a view in NumPy: a write to it must raise, not be lost."""
    return manipulation.broadcast_to(x, x.shape)


@method
def transpose(self: Array, /, *axes: Any) -> Array:
    """A view with the axes in the given order, by default reversed."""
    reverse = not axes or axes[0] is None
    return manipulation.permute_dims(self, tuple(range(self.ndim))[::-1] if reverse else _spread(axes))


@method
def swapaxes(self: Array, /, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged."""
    order = list(range(self.ndim))
    first, second = single_axis(axis1, self.ndim), single_axis(axis2, self.ndim)
    order[first], order[second] = second, first
    return manipulation.permute_dims(self, tuple(order))


@method
def moveaxis(self: Array, /, source: int, destination: int) -> Array:
    """A view with axis `source` at `destination`."""
    return manipulation.moveaxis(self, source, destination)


@method
def squeeze(self: Array, /, axis: Any = None) -> Array:
    """A view without the given axes of length 1, by default all of them."""
    return manipulation.squeeze(self, axis)


@method
def reshape(self: Array, /, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
    """The array with another shape, read and filled by rows ("C") or by columns ("F")."""
    if order == "C":
        return manipulation.reshape(self, _spread(shape), copy=copy)
    if order == "F":
        return transpose(manipulation.reshape(transpose(self), _spread(shape)[::-1], copy=copy))
    raise ValueError(f'order must be "C" or "F", not {order!r}')


@method
def ravel(self: Array, /, order: str = "C") -> Array:
    """The elements as a vector: a view if they are contiguous in that order."""
    rows = transpose(self) if order == "F" else self
    if isinstance(rows, Array):
        contiguous = not views.is_view(rows) or views.shares_after(rows, _CONTIGUOUS, None)
    else:
        contiguous = to_host(rows).flags.c_contiguous
    return reshape(self, -1, order=order, copy=not contiguous)


@method
def flatten(self: Array, /, start_axis: int | str = 0, end_axis: int = -1, *, order: str = "C") -> Array:
    """A copy with the axes from `start_axis` to `end_axis` merged. NumPy's `order` may come first."""
    if isinstance(start_axis, str):
        return flatten(self, order=start_axis)
    shape = self.shape or (1,)
    # MLX clamps an axis that lies beyond its own end of the shape.
    first = single_axis(max(start_axis, -len(shape)), len(shape))
    last = single_axis(min(end_axis, len(shape) - 1), len(shape))
    if first > last:
        raise ValueError(f"start_axis {start_axis} must not come after end_axis {end_axis}")
    merged = *shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]
    return reshape(self, merged, order=order, copy=True)


@method
def split(self: Array, /, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of equal parts along `axis`, or of the parts between the given indices."""
    axis = single_axis(axis, self.ndim)
    length = self.shape[axis]
    if np.ndim(indices_or_sections):
        edges = [0, *integers(indices_or_sections), length]
    else:
        sections = operator.index(indices_or_sections)
        if sections < 1 or length % sections:
            raise ValueError(f"an axis of length {length} cannot be split into {sections} equal parts")
        edges = [part * length // sections for part in range(sections + 1)]
    return [self[(*[slice(None)] * axis, slice(*ends))] for ends in pairwise(edges)]


@method
@public
@complex128_by(lambda x, order="C": x.copy())
def copy(self: mx.array, /, order: str = "C") -> mx.array:
    """An array that later writes do not share. It is row-major whatever `order` says."""
    result = mx.contiguous(self)
    # Dask keeps this copy of its input for its threads, where the user cannot reach it to evaluate it.
    schedule(result)
    return result


@method
def astype(self: Array, /, dtype: DType, order: Any = "K", casting: Any = "unsafe", *, copy: bool = True) -> Array:
    """The array converted to `dtype`. The second argument is NumPy's `order`, which is ignored, or MLX's stream."""
    if casting != "unsafe" and not np.can_cast(to_host(self.dtype), to_host(dtypes.as_dtype(dtype)), casting):
        raise TypeError(f"casting={casting!r} does not allow a cast from {self.dtype} to {dtype}")
    if order is None or isinstance(order, str):
        return data_types.astype(self, dtype, copy=copy)
    return on_stream(order, data_types.astype, self, dtype, copy=copy)


@method
def view(self: Array, /, dtype: DType | None = None) -> Array:
    """A view of the same bits as another dtype. Between complex128 and another dtype it is a read-only copy."""
    target = self.dtype if dtype is None else dtypes.as_dtype(dtype)
    if target == self.dtype:
        return self[...]
    if isinstance(self, Complex128Array):
        words = from_host(np.array(to_host(self), order="C").view(np.uint64))
        return _read_only(view(words, target))
    if isinstance(target, dtypes.Complex128):
        return _read_only(from_host(np.array(to_host(view(self, mx.float64)), order="C").view(np.complex128)))
    return routed(view_of, self, BITS, target)


@method
def fill(self: Array, /, value: Any) -> None:
    """Set every element to the scalar `value`."""
    if shape := np.shape(value):
        raise ValueError(f"fill needs a scalar, not a value of shape {shape}")
    self[...] = value


def _part(name: str) -> property:
    imaginary = name == "imag"

    def read(self: Array) -> Array:
        part = elementwise.imag(self) if imaginary else elementwise.real(self)
        return _read_only(part) if isinstance(self, Complex128Array) else part

    def write(self: Array, value: Any) -> None:
        if isinstance(self, Complex128Array):
            setattr(to_host(self), name, to_host(value))
        elif imaginary and self.dtype != mx.complex64:
            raise TypeError(f"an array of dtype {dtypes.name_of(self.dtype)} has no imaginary part to set")
        else:
            read(self)[...] = value

    return property(read, write, doc=f"A view of the {name} part. For complex128 it is a read-only copy.")


install("real", _part("real"))
install("imag", _part("imag"))
install("T", property(transpose, doc="A view with the axes reversed."))
install("mT", property(lambda self: swapaxes(self, -2, -1), doc="A view with the last two axes exchanged."))
