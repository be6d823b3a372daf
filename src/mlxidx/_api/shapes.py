"""NumPy's functions that add axes, turn an array, or change its size."""

import math
import operator
from collections.abc import Sequence
from typing import Any, overload

from mlxidx._api import creation, manipulation, routines, utilities
from mlxidx._api.interchange import asarray
from mlxidx._array.array import Array
from mlxidx._base.axes import Shape, as_shape, many_axes


def with_axes(shape: Shape, ndim: int) -> Shape:
    """`shape` with ones added until it has `ndim` axes. The third comes last, and the others first."""
    if len(shape) >= ndim:
        return shape
    return (*with_axes(shape, 2), 1) if ndim == 3 else (1,) * (ndim - len(shape)) + shape


def _at_least(ndim: int, arrays: Sequence[Any]) -> Array | tuple[Array, ...]:
    def added(x: Array) -> Shape:
        return tuple(axis for axis, length in enumerate(with_axes((0,) * x.ndim, ndim)) if length)

    results = tuple(x if x.ndim >= ndim else manipulation.expand_dims(x, added(x)) for x in map(asarray, arrays))
    return results[0] if len(results) == 1 else results


@overload
def atleast_1d(a: Any, /) -> Array: ...
@overload
def atleast_1d(a: Any, b: Any, /, *arys: Any) -> tuple[Array, ...]: ...
def atleast_1d(*arys: Any) -> Array | tuple[Array, ...]:
    """Each array as it is, or a 0-d one viewed as a vector."""
    return _at_least(1, arys)


@overload
def atleast_2d(a: Any, /) -> Array: ...
@overload
def atleast_2d(a: Any, b: Any, /, *arys: Any) -> tuple[Array, ...]: ...
def atleast_2d(*arys: Any) -> Array | tuple[Array, ...]:
    """Each array as it is, or viewed as one row if it has fewer than two axes."""
    return _at_least(2, arys)


@overload
def atleast_3d(a: Any, /) -> Array: ...
@overload
def atleast_3d(a: Any, b: Any, /, *arys: Any) -> tuple[Array, ...]: ...
def atleast_3d(*arys: Any) -> Array | tuple[Array, ...]:
    """Each array as it is, or viewed as `atleast_2d` does and with a third axis of length 1."""
    return _at_least(3, arys)


def fliplr(m: Any) -> Array:
    """A view with the second axis reversed."""
    return manipulation.flip(m, axis=1)


def flipud(m: Any) -> Array:
    """A view with the first axis reversed."""
    return manipulation.flip(m, axis=0)


def rot90(m: Any, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """A view turned by `k` right angles, from the first of `axes` towards the second."""
    x = asarray(m)
    if len(axes) != 2:
        raise ValueError(f"axes must name 2 axes, not {axes}")
    first, second = many_axes(axes, x.ndim)
    turns = operator.index(k) % 4
    flipped = manipulation.flip(x, axis=((), (second,), (first, second), (first,))[turns])
    return flipped.swapaxes(first, second) if turns % 2 else flipped


def resize(a: Any, new_shape: int | Sequence[int]) -> Array:
    """A new array filled with the elements of `a`, repeated or cut. An empty `a` gives zeros."""
    x, shape = asarray(a), as_shape(new_shape)
    if x.size == 0:
        return creation.zeros(shape, x.dtype)
    size = math.prod(shape)
    return manipulation.tile(x.reshape(-1), (-(-size // x.size),))[:size].reshape(shape, copy=True)


def trim_zeros(filt: Any, trim: str = "fb", axis: int | tuple[int, ...] | None = None) -> Array:
    """A view without the zeros at the front ("f") and back ("b") of the given axes. Waits for their number."""
    x, sides = asarray(filt), trim.lower()
    if sides not in ("f", "b", "fb", "bf"):
        raise ValueError(f'trim must be "f", "b" or "fb", not {trim!r}')
    key = [slice(None)] * x.ndim
    for place in many_axes(axis, x.ndim):
        others = tuple(other for other in range(x.ndim) if other != place)
        kept = routines.flatnonzero(utilities.any(x, axis=others))  # Waits.
        if kept.size:
            key[place] = slice(int(kept[0]) if "f" in sides else None, int(kept[-1]) + 1 if "b" in sides else None)
        else:
            key[place] = slice(0)
    return x[(*key, ...)]
