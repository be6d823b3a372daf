"""The methods and properties that rearrange, reinterpret or copy an array, in MLX's and NumPy's spellings."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Unpack

import mlx.core as mx
import numpy as np

from mlxidx._api import (
    data_types,
    manipulation,
)
from mlxidx._api.elementwise import arithmetic
from mlxidx._api.interchange import Order, asarray
from mlxidx._api.methods.base import Methods, Options, run
from mlxidx._api.options import require_cast
from mlxidx._array.array import Array, view_of
from mlxidx._array.complex128 import Complex128Array, layout_of, pairs_of
from mlxidx._array.scalars import is_scalar, of_same_kind
from mlxidx._array.steps import BITS
from mlxidx._base import dtypes
from mlxidx._base.axes import as_shape, integers, single_axis
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._indexing import facts
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.shapeless import guarded, is_unguarded
from mlxidx._mlx.streams import with_cpu_fallback


def _integer_arguments(arguments: tuple[Any, ...]) -> tuple[int, ...]:
    """Integers that were given one by one or as one sequence."""
    return integers(arguments[0] if len(arguments) == 1 else arguments)


@public
@complex128_by(lambda x: x.copy())
def _copy(x: ArrayLike, /) -> mx.array:
    return facts.share(contiguous(x), x)


def _laid_out(function: Callable[..., Array], order: Any, *args: Any) -> Array:
    """The result of `function`, contiguous in `order`. A scalar stays one."""
    result = function(*args)
    ordered = asarray(result, order=order)
    return ordered if result.ndim else result


def _with_parts(x: Any) -> Any:
    if is_scalar(x):
        raise AttributeError("the parts of a scalar cannot be set; make it an array with asarray first")
    return x


def _view(x: Any, target: dtypes.DType) -> Any:
    if target == x.dtype:
        return x[...]
    if target.size != x.itemsize:
        length, stride = x.shape[-1:], layout_of(x).strides[x.ndim - 1 : x.ndim]
        if not length or length[0] * x.itemsize % target.size:
            raise ValueError(f"the last axis of shape {x.shape} cannot be read as items of {target.size} bytes")
        as_shape(length[0] * x.itemsize // target.size)
        if length[0] > 1 and x.size and stride != (x.itemsize,):
            raise ValueError(
                f"a view with another item size needs a last axis without gaps, not steps of {stride[0]} bytes"
            )
    if isinstance(x, Complex128Array):
        return _view(pairs_of(x).reshape(*x.shape[:-1], 2 * x.shape[-1]), target)
    if isinstance(target, dtypes.Complex128):
        parts = _view(x, mx.float64)
        return Complex128Array(parts.reshape(*parts.shape[:-1], parts.shape[-1] // 2, 2))
    return with_cpu_fallback(view_of, x, BITS, target)


class Shapes(Methods):
    """The methods and properties that rearrange, reinterpret or copy."""

    __slots__ = ()

    @property
    @recorded
    def T(self) -> Array:
        """A view with the axes reversed."""
        return self.transpose()

    @property
    @recorded
    def mT(self) -> Array:
        """A view with the last two axes exchanged."""
        return self.swapaxes(-2, -1)

    @property
    def real(self) -> Array:
        """A view of the real part."""
        return arithmetic.real(self)

    @real.setter
    def real(self, value: Any) -> None:
        _with_parts(self).real[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary part."""
        return arithmetic.imag(self)

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype not in dtypes.COMPLEX:
            raise TypeError(f"an array of dtype {dtypes.name_of(self.dtype)} has no imaginary part to set")
        _with_parts(self).imag[...] = value

    @recorded
    def transpose(self, /, *axes: int | Sequence[int] | None, **options: Unpack[Options]) -> Array:
        """A view with the axes in the given order, by default reversed."""
        order = tuple(range(self.ndim))[::-1] if not axes or axes[0] is None else _integer_arguments(axes)
        return run(manipulation.permute_dims, self, order, **options)

    @recorded
    def swapaxes(self, /, axis1: int, axis2: int, **options: Unpack[Options]) -> Array:
        """A view with two axes exchanged."""
        order = list(range(self.ndim))
        first, second = single_axis(axis1, self.ndim), single_axis(axis2, self.ndim)
        order[first], order[second] = second, first
        return run(manipulation.permute_dims, self, tuple(order), **options)

    @recorded
    def moveaxis(self, /, source: int, destination: int, **options: Unpack[Options]) -> Array:
        """A view with axis `source` at `destination`."""
        return run(manipulation.moveaxis, self, source, destination, **options)

    @recorded
    def squeeze(self, /, axis: int | Sequence[int] | None = None, **options: Unpack[Options]) -> Array:
        """A view without the given axes of length 1, by default all of them."""
        return run(manipulation.squeeze, self, axis, **options)

    @recorded
    def reshape(
        self, /, *shape: int | Sequence[int], order: str = "C", copy: bool | None = None, **options: Unpack[Options]
    ) -> Array:
        """The array with another shape, read and filled by rows ("C") or by columns ("F")."""
        return run(manipulation.reshape, self, _integer_arguments(shape), order, copy=copy, **options)

    def ravel(self, /, order: str = "C", **options: Unpack[Options]) -> Array:
        """The elements as a vector: a view if they are contiguous in that order."""
        rows = self.T if order == "F" else self
        # NumPy's `ravel` shares only memory without gaps, which is stricter than its `reshape`.
        return self.reshape(-1, order=order, copy=not layout_of(rows).is_row_major(), **options)

    def flatten(
        self, /, start_axis: int | str = 0, end_axis: int = -1, *, order: str = "C", **options: Unpack[Options]
    ) -> Array:
        """A copy with the axes from `start_axis` to `end_axis` merged. NumPy's `order` may come first."""
        if isinstance(start_axis, str):
            return self.flatten(order=start_axis, **options)
        shape = self.shape or (1,)
        # MLX clamps an axis that lies beyond its own end of the shape.
        first = single_axis(max(start_axis, -len(shape)), len(shape))
        last = single_axis(min(end_axis, len(shape) - 1), len(shape))
        if first > last:
            raise ValueError(f"start_axis {start_axis} must not come after end_axis {end_axis}")
        merged = *shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]
        flat = partial(self.reshape, merged, order=order, copy=True, **options)
        if order == "C" and is_unguarded():
            return guarded("flatten", flat, self, lambda: mx.flatten(unwrap(self), first, last))
        return flat()

    def split(self, /, indices_or_sections: Any, axis: int = 0, **options: Unpack[Options]) -> list[Array]:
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
        x = asarray(self)
        return run(lambda: [x[(*[slice(None)] * axis, slice(*ends))] for ends in pairwise(edges)], **options)

    def copy(self, /, order: Order = "C", **options: Unpack[Options]) -> Array:
        """An array that later writes do not share. It is row-major unless `order` is "F"."""
        result = run(_copy, self, **options) if order == "C" else run(_laid_out, _copy, order, self, **options)
        return of_same_kind(result, self)

    @recorded
    def astype(
        self, /, dtype: Any, order: Any = "K", casting: Any = "unsafe", *, copy: bool = True, **options: Unpack[Options]
    ) -> Array:
        """The array converted to `dtype`. The second argument is NumPy's `order`, or MLX's stream."""
        if casting != "unsafe":
            require_cast(self.dtype, dtypes.as_dtype(dtype), casting)
        if not (order is None or isinstance(order, str)):
            options["stream"] = order
        elif order != "K":
            return run(_laid_out, partial(data_types.astype, copy=copy), order, self, dtype, **options)
        return run(data_types.astype, self, dtype, copy=copy, **options)

    def view(self, /, dtype: Any = None, **options: Unpack[Options]) -> Array:
        """A view of the same bits as another dtype."""
        return run(_view, self, self.dtype if dtype is None else dtypes.as_dtype(dtype), **options)

    def fill(self, /, value: Any, **options: Unpack[Options]) -> None:
        """Set every element to the scalar `value`."""
        if shape := np.shape(value):
            raise ValueError(f"fill needs a scalar, not a value of shape {shape}")
        run(self.__setitem__, ..., value, **options)
