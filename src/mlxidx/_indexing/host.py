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
from mlxidx._base.device import backend
from mlxidx._base.dtypes import as_dtype, native
from mlxidx._base.tracing import can_read, is_traced
from mlxidx._indexing.few import SMALL
from mlxidx._indexing.site import Site


def _bits(x: mx.array) -> NDArray[Any]:
    return to_numpy(mx.view(x, mx.uint16) if x.dtype == mx.bfloat16 else x)


def _like(x: mx.array, bits: mx.array) -> mx.array:
    return mx.view(bits, x.dtype) if x.dtype == mx.bfloat16 else bits


def _source(x: mx.array, indices: Sequence[mx.array], site: Site, *others: mx.array) -> NDArray[Any] | None:
    if not site.waited or site.along or len(indices) > 1 or backend() != "cpu":
        return None
    if math.prod(site.selected_shape(x, indices)) <= SMALL or not can_read(x, *others):  # Waits.
        return None
    values = _bits(x)
    return values if values.flags.c_contiguous else None  # NumPy would copy any other whole.


def _has_rows(x: mx.array, site: Site) -> bool:
    return math.prod(x.shape[site.axis + 1 :]) > 1


def gather(x: mx.array, indices: Sequence[mx.array], site: Site) -> mx.array | None:
    """The selection, of rows or from a vector."""
    if not (_has_rows(x, site) or x.ndim == 1) or (source := _source(x, indices, site)) is None:
        return None
    result = mx.zeros(site.selected_shape(x, indices), native(as_dtype(source.dtype)))
    # Inside a backward rule MLX keeps the graph of every array, and `compile` would compute the zeros again.
    if is_traced(result):
        return None
    # Any mode but "raise" lets NumPy write straight into the result.
    source.take(to_numpy(indices[0]).astype(np.intp, copy=False), site.axis, np.asarray(result), "wrap")
    return _like(x, result)


def assign(x: mx.array, indices: Sequence[mx.array], values: mx.array, site: Site) -> mx.array | None:
    """A copy of `x` with `values` in the selected rows. NumPy writes in order, so the last entry wins."""
    if not _has_rows(x, site) or (source := _source(x, indices, site, values)) is None:
        return None
    result = from_numpy(source)
    np.asarray(result)[(slice(None),) * site.axis + (to_numpy(indices[0]),)] = _bits(values)
    return _like(x, result)
