"""Large reads, assignments and extremes by index, which NumPy does 2 to 15 times as fast as MLX 0.32.5's CPU."""

from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._autodiff.rules import Function
from mlxidx._base.convert import from_numpy, to_numpy
from mlxidx._base.dtypes import UNSIGNED_OF_SIZE
from mlxidx._indexing import bounds
from mlxidx._indexing.backends import mlx_ops
from mlxidx._indexing.spec import Access
from mlxidx._kernels.launch import words
from mlxidx._mlx import buffers
from mlxidx._mlx.objects import mlx_copy
from mlxidx._mlx.tracing import can_read, is_evaluated


def _bits(x: mx.array) -> NDArray[Any]:
    """The items as unsigned words. Only bfloat16 needs MLX for that, which costs a turn of its thread."""
    return to_numpy(words(x)) if x.dtype == mx.bfloat16 else to_numpy(x).view(f"u{x.itemsize}")


def _whole_rows(values: NDArray[Any], inner: int) -> NDArray[Any]:
    """A row-major array as a vector with one item for each `inner` elements, which NumPy moves in one piece."""
    return values.reshape(-1).view(f"V{inner * values.itemsize}")


def gather(access: Access, when_lazy: Function) -> Function:
    """A read of a row-major array, if it and the index have their values. Nothing lazy is evaluated for it."""
    mode: Any = "wrap" if access.in_range else "clip"  # In mode "raise" NumPy would go through a buffer.

    def call(x: mx.array, fills: mx.array, index: mx.array) -> mx.array:
        if not (is_evaluated(x) and is_evaluated(index) and (source := _bits(x)).flags.c_contiguous):
            return when_lazy(x, fills, index)
        can_read(result := buffers.zeros(access.selected_shape, UNSIGNED_OF_SIZE[x.itemsize]))  # Waits.
        places = buffers.writable(index).astype(np.intp, copy=False)  # NumPy would copy a read-only array.
        source.take(places, access.spec.axis, buffers.writable(result), mode)
        return mx.view(result, x.dtype)

    return call


def scatter_set(access: Access) -> Function:
    """A copy of `x` with `values` in the selected rows. NumPy writes in order, so the last entry wins."""
    when_traced = mlx_ops.scatter_set(access, in_place=False)

    def call(x: mx.array, values: mx.array, index: mx.array) -> mx.array:
        if not can_read(x, values, index):  # Waits.
            return when_traced(x, values, index)
        result, given = from_numpy(_bits(x)), _bits(values)
        index = index if access.in_range else bounds.resolve(mlx_copy(index), access.length, access.spec.mode)
        target, places = buffers.writable(result), to_numpy(index)
        if access.outer == 1 and given.ndim and given.flags.c_contiguous and access.inner * given.itemsize < 2**31:
            _whole_rows(target, access.inner)[places.ravel()] = _whole_rows(given, access.inner)
        else:
            target[(slice(None),) * access.spec.axis + (places,)] = given
        return mx.view(result, x.dtype)

    return call


def min_max(largest: bool, when_traced: Function) -> Function:
    """A copy of the vector `x` with the extreme of each place and its `values`."""

    def call(x: mx.array, values: mx.array, index: mx.array) -> mx.array:
        if not can_read(x, values, index):  # Waits.
            return when_traced(x, values, index)
        result = from_numpy(to_numpy(x))
        places, entries = (a.ravel() for a in np.broadcast_arrays(to_numpy(index), to_numpy(values)))
        with np.errstate(invalid="ignore"):
            (np.maximum if largest else np.minimum).at(buffers.writable(result), places, entries)
        return result

    return call
