"""NumPy's loops in place of MLX's, for large work on the CPU that no transform is tracing."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._base.convert import from_numpy, to_numpy
from mlxidx._mlx.streams import backend
from mlxidx._mlx.tracing import is_traced


def by_numpy(function: Callable[..., Any], *arrays: mx.array) -> mx.array | None:
    """`function` of the arrays' values, or None on a GPU, under a transform, and for 16-bit floats."""
    if backend() != "cpu" or any(x.dtype in (mx.float16, mx.bfloat16) or is_traced(x) for x in arrays):
        return None
    with np.errstate(all="ignore"):
        return from_numpy(np.asarray(function(*map(to_numpy, arrays))))  # Waits.
