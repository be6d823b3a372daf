"""The members of NumPy's ufuncs, for `add`, `subtract`, `multiply`, `maximum` and `minimum`.

They are attributes of the plain functions, so a call of the function itself costs no more than before.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Final, cast

import mlx.core as mx
import numpy as np

from mlxidx._api import creation, indexing, manipulation, reductions, routines, statistics
from mlxidx._api.elementwise import arithmetic, comparison
from mlxidx._api.elementwise.ufunc_options import Binary
from mlxidx._api.interchange import asarray
from mlxidx._api.joining import promoted
from mlxidx._api.options import read_for, stored
from mlxidx._api.reductions import Axes
from mlxidx._array.array import Array, wrap
from mlxidx._array.complex128 import Complex128Array
from mlxidx._base import dtypes
from mlxidx._base.axes import many_axes, single_axis
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import LOCK
from mlxidx._mlx.tracing import require_values
from mlxidx._ops.host import by_numpy
from mlxidx._ops.reductions.running_extremes import running_extreme

_LEAST_BLOCK: Final = 4
_HOST_FROM: Final = 2**12


@dataclass(frozen=True)
class Ufunc:
    """A function of two operands, with the members that NumPy gives it."""

    _function: Binary
    _reduce: Callable[..., Array]
    _accumulate: Callable[..., Array]
    # Whether small integers widen to 64 bits in a reduction.
    _widens: bool = False

    def __call__(self, x1: Any, x2: Any, /, out: Any = None, **options: Any) -> Array:
        return self._function(x1, x2, out, **options)

    def _operand(self, array: Any, dtype: Any, out: Any) -> Array:
        """`array` in the dtype of the reduction's result."""
        x = asarray(read_for(array, dtype, out), dtype=dtype)
        if dtype is None and self._widens and x.dtype not in dtypes.INEXACT:
            return asarray(x, dtype=mx.uint64 if x.dtype in dtypes.UNSIGNED else mx.int64)
        return x

    def _updated(self, x: Array, key: Any, values: Any) -> Array:
        return getattr(x.at[key], self._function.__name__)(values)

    def at(self, a: Array, indices: Any, b: Any, /) -> None:
        """Update `a[indices]` in place with `b`. Repeated indices all count."""
        if not isinstance(a, (mx.array, Complex128Array)):
            raise TypeError(f"cannot write in place to a {type(a).__name__}; make it an array with asarray first")
        target = asarray(a, copy=False)
        with LOCK:  # Or the write would undo one that another thread made after the read.
            target[...] = self._updated(target, indices, b)

    def reduce(
        self,
        array: Any,
        /,
        axis: Axes = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        """Combine the entries along `axis`, by default the first."""
        x = asarray(read_for(array, dtype, out), dtype=dtype)
        options = {"dtype": dtype} if self._widens else {}
        axis = None if x.ndim == 0 and axis in (0, -1) else axis
        return self._reduce(x, axis, out=out, keepdims=keepdims, initial=initial, where=where, **options)

    def accumulate(self, array: Any, /, axis: int = 0, dtype: Any = None, out: Any = None) -> Array:
        """The running results along `axis`."""
        x = self._operand(array, dtype, out)
        if x.ndim == 0:
            raise TypeError("cannot accumulate a 0-d array")
        return stored(self._accumulate(x, single_axis(axis, x.ndim)), out)

    def reduceat(self, array: Any, /, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Array:
        """Combine the entries from each index to the next, or give one entry if the next is no greater.

        Waits for `indices`.
        """
        x = self._operand(array, dtype, out)
        axis = single_axis(axis, x.ndim)
        length = x.shape[axis]
        try:
            starts = routines.ravel_multi_index([indices], length)  # Waits.
        except ValueError as error:
            raise IndexError(*error.args) from None
        if starts.ndim != 1:
            raise ValueError(f"indices must have one axis, not shape {starts.shape}")
        require_values(starts, "reduceat", "use segment_reduce")  # Waits.
        if isinstance(x, Array) and x.size >= _HOST_FROM and axis == x.ndim - 1:
            theirs = partial(getattr(np, self._function.__name__).reduceat, axis=axis, dtype=dtypes.TO_NUMPY[x.dtype])
            if (found := by_numpy(theirs, unwrap(x), unwrap(starts))) is not None:  # Waits.
                return stored(wrap(found), out)
        # Each result starts as the first entry of its run, and the others are scattered onto it.
        result, begin = indexing.take(x, starts, axis, mode="clip"), starts + 1
        end = comparison.maximum(manipulation.concat([starts, [length]])[1:], begin)
        width = math.isqrt(length // max(starts.size, 1))
        if width < _LEAST_BLOCK:
            return stored(self._with_runs(result, x, axis, begin, end), out)
        # A scatter costs many times a reduction, so the whole blocks in a run come as one entry each.
        count = length // width
        blocks = x.split([count * width], axis)[0].reshape(*x.shape[:axis], count, width, *x.shape[axis + 1 :])
        totals = (add if self._function is arithmetic.subtract else self).reduce(blocks, axis + 1, x.dtype)
        low = comparison.minimum(-(-begin // width) * width, end)
        high = comparison.maximum(end // width * width, low)
        for source, first, last in (x, begin, low), (totals, low // width, high // width), (x, high, end):
            result = self._with_runs(result, source, axis, first, last)
        return stored(result, out)

    def _with_runs(self, result: Array, x: Array, axis: int, begin: Array, end: Array) -> Array:
        """Entry `i` of `result` combined with `x[begin[i]:end[i]]`, along `axis`."""
        counts = end - begin
        runs = indexing.repeat(creation.arange(begin.size), counts)  # Waits.
        shifts = indexing.take(end - statistics.cumulative_sum(counts), runs, mode="clip")
        entries = indexing.take(x, creation.arange(runs.size) + shifts, axis, mode="clip")
        return self._updated(result, (*[slice(None)] * axis, runs), entries)

    def outer(self, a: Any, b: Any, /) -> Array:
        """The function of each element of `a` with each of `b`."""
        first, second = promoted([a, b], weak=False)
        return self._function(first.reshape(first.shape + (1,) * second.ndim), second)


def _with_members(ufunc: Ufunc) -> Ufunc:
    vars(ufunc._function).update({name: getattr(ufunc, name) for name in vars(Ufunc) if not name.startswith("_")})
    return cast(Ufunc, ufunc._function)


def _difference(x: Array, axis: Axes, *, out: Any, keepdims: bool, initial: Any, where: Any) -> Array:
    axes = many_axes(axis, x.ndim)
    if len(axes) > 1:
        raise ValueError(f"subtraction depends on the order, so it reduces 1 axis at most, not {len(axes)}")
    if initial is not None:
        first = asarray(initial, dtype=x.dtype)
    elif where is not True or (axes and x.shape[axes[0]] == 0):
        raise ValueError("subtract has no identity, so an empty axis or where needs initial, which is None")
    elif not axes:
        return stored(x.copy(), out)
    else:
        first, x = x.split([1], *axes)
        first = first if keepdims else first.squeeze(axes)
    return stored(first - reductions.sum(x, axes, x.dtype, keepdims=keepdims, where=where), out)


@public
@complex128_by(lambda largest, x, axis: (np.maximum if largest else np.minimum).accumulate(x, axis))
def _running_extreme(largest: bool, x: ArrayLike, axis: int) -> mx.array:
    return running_extreme(x, axis, largest=largest)


def _sums(x: Array, axis: int) -> Array:
    return reductions.cumsum(x, axis, x.dtype)


def _products(x: Array, axis: int) -> Array:
    return reductions.cumprod(x, axis, x.dtype)


def _differences(x: Array, axis: int) -> Array:
    first, rest = x.split([1], axis)
    return _sums(manipulation.concat([first, -rest], axis=axis), axis)


add: Final = _with_members(Ufunc(arithmetic.add, reductions.sum, _sums, True))
multiply: Final = _with_members(Ufunc(arithmetic.multiply, reductions.prod, _products, True))
subtract: Final = _with_members(Ufunc(arithmetic.subtract, _difference, _differences))
maximum: Final = _with_members(Ufunc(comparison.maximum, reductions.max, partial(_running_extreme, True)))
minimum: Final = _with_members(Ufunc(comparison.minimum, reductions.min, partial(_running_extreme, False)))
