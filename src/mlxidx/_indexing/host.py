"""Rows moved by NumPy, straight between MLX's buffers.

On the CPU, MLX 0.32.5 takes 3 to 20 times as long over short rows. This serves only calls that have
already waited for their indices. Each function returns None where it does not apply.
"""

import math
from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base.convert import from_numpy, to_numpy
from mlxidx._base.device import backend
from mlxidx._base.tracing import can_read, is_traced
from mlxidx._indexing.few import SMALL
from mlxidx._indexing.site import Site
from mlxidx._kernels.launch import words


def applies(x: mx.array, indices: Sequence[mx.array], site: Site) -> bool:
    """Whether the access is one for NumPy, if its arrays can be read."""
    if not site.waited or site.along or len(indices) > 1 or backend() != "cpu":
        return False
    return math.prod(x.shape[site.axis + 1 :]) > 1 and math.prod(site.selected_shape(x, indices)) > SMALL


def _dense_words(x: mx.array, *others: mx.array) -> NDArray[Any] | None:
    if not can_read(x, *others):  # Waits.
        return None
    values = to_numpy(words(x))
    return values if values.flags.c_contiguous else None


def gather(x: mx.array, index: mx.array, site: Site) -> mx.array | None:
    """The selection."""
    result = mx.zeros(site.selected_shape(x, [index]), words(x).dtype)
    # Inside a backward rule MLX keeps the graph of every array, and `compile` would compute the zeros again.
    if (source := _dense_words(x)) is None or is_traced(result):
        return None
    np.take(source, to_numpy(index).astype(np.intp, copy=False), site.axis, np.asarray(result), "wrap")
    return mx.view(result, x.dtype)


def assign(x: mx.array, index: mx.array, values: mx.array, site: Site) -> mx.array | None:
    """A copy of `x` with `values` in the selection. NumPy writes in order, so the last entry wins."""
    if (source := _dense_words(x, values)) is None:
        return None
    result = from_numpy(source)
    np.asarray(result)[(slice(None),) * site.axis + (to_numpy(index),)] = to_numpy(words(values))
    return mx.view(result, x.dtype)
