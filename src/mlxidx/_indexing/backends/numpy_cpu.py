"""Large reads and writes that NumPy does faster than MLX 0.32.5's CPU back end: up to 20 times, for short rows.

This serves only calls that have already waited for their indices. Each function returns None where it does
not apply.
"""

import math
from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base.convert import from_numpy, to_numpy
from mlxidx._base.dtypes import as_dtype, native
from mlxidx._indexing.backends.small import SMALL
from mlxidx._indexing.spec import IndexSpec
from mlxidx._mlx import buffers
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import can_read, is_traced


def _bits(x: mx.array) -> NDArray[Any]:
    return to_numpy(mx.view(x, mx.uint16) if x.dtype == mx.bfloat16 else x)


def _like(x: mx.array, bits: mx.array) -> mx.array:
    return mx.view(bits, x.dtype) if x.dtype == mx.bfloat16 else bits


def _source(x: mx.array, indices: Sequence[mx.array], spec: IndexSpec, *others: mx.array) -> NDArray[Any] | None:
    if not spec.waited or spec.along or len(indices) > 1 or backend() != "cpu":
        return None
    if math.prod(spec.selected_shape(x, indices)) <= SMALL or not can_read(x, *others):  # Waits.
        return None
    values = _bits(x)
    return values if values.flags.c_contiguous else None  # NumPy would copy any other whole.


def _has_rows(x: mx.array, spec: IndexSpec) -> bool:
    return math.prod(x.shape[spec.axis + 1 :]) > 1


def gather(x: mx.array, indices: Sequence[mx.array], spec: IndexSpec) -> mx.array | None:
    """The selection, of rows or from a vector."""
    if not (_has_rows(x, spec) or x.ndim == 1) or (source := _source(x, indices, spec)) is None:
        return None
    result = mx.zeros(spec.selected_shape(x, indices), native(as_dtype(source.dtype)))
    # Inside a backward rule MLX keeps the graph of every array, and `compile` would compute the zeros again.
    if is_traced(result):
        return None
    # Any mode but "raise" lets NumPy write straight into the result.
    source.take(to_numpy(indices[0]).astype(np.intp, copy=False), spec.axis, buffers.writable(result), "wrap")
    return _like(x, result)


def scatter_set(x: mx.array, indices: Sequence[mx.array], values: mx.array, spec: IndexSpec) -> mx.array | None:
    """A copy of `x` with `values` in the selected rows. NumPy writes in order, so the last entry wins."""
    if not _has_rows(x, spec) or (source := _source(x, indices, spec, values)) is None:
        return None
    result = from_numpy(source)
    buffers.writable(result)[(slice(None),) * spec.axis + (to_numpy(indices[0]),)] = _bits(values)
    return _like(x, result)
