"""The memory of an evaluated array, seen from NumPy."""

from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._mlx.objects import unwrap


def writable(x: mx.array) -> NDArray[Any]:
    """The memory of `x`, of any dtype but bfloat16. A write shows in every array that shares that memory."""
    # MLX's buffer pins a Python object and not its data, so that object must be one that nobody updates.
    return _with_numpys_types(np.asarray(memoryview(unwrap(x))))  # type: ignore[arg-type]


def memory(holder: mx.array) -> NDArray[np.uint8]:
    """The bytes of an evaluated, row-major array that is not empty. They keep `holder`, which nobody may update."""
    return np.asarray(memoryview(holder)).reshape(-1).view(np.uint8)  # type: ignore[arg-type]


def holder_of(values: NDArray[Any]) -> object:
    """The object whose buffer `values` are a view of, if any."""
    base: Any = values
    while hasattr(base, "base"):  # NumPy's stride tricks put an object of their own in the chain.
        base = base.base
    return base.obj if isinstance(base, memoryview) else base


def read_only(x: mx.array) -> NDArray[Any]:
    """The same memory, which no flag of NumPy's can make writable."""
    return _with_numpys_types(np.asarray(memoryview(unwrap(x)).toreadonly()))  # type: ignore[arg-type]


def _with_numpys_types(values: NDArray[Any]) -> NDArray[Any]:
    # MLX 0.32.5 calls int64 `long long`, which compiled code takes for another type than NumPy's int64.
    char = values.dtype.char
    return values.view(np.int64 if char == "q" else np.uint64) if char in "qQ" else values


def copy_of(dense: NDArray[Any], dtype: mx.Dtype) -> mx.array:
    """An evaluated, row-major array with memory of its own, from an aligned, row-major ndarray."""
    # MLX 0.32.5 refuses a negative stride even on an axis of length 1, so the strides are made anew.
    # Without the explicit dtype it narrows float64.
    return mx.array(dense.ravel().reshape(dense.shape), dtype=dtype)
