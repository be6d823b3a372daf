"""Arrays of other libraries whose values come from running code, as Dask's do."""

from functools import lru_cache
from typing import Any

import mlx.core as mx
import numpy as np


@lru_cache(maxsize=256)
def _is_deferred(kind: type) -> bool:
    is_in_memory = issubclass(kind, (mx.array, np.ndarray, np.generic)) or hasattr(kind, "__dlpack__")
    return hasattr(kind, "__array__") and not is_in_memory and not kind.__module__.startswith("mlxidx")


def fetched(value: Any) -> Any:
    """`value` with an ndarray in place of such an array, alone or as an item. Call this before taking `LOCK`.

    Their code may wait for threads that read our arrays, and those would wait for the lock.
    """
    kind: type = type(value)
    if kind is tuple or kind is list:
        return kind(map(fetched, value)) if any(map(_is_deferred, {*map(type, value)})) else value
    return np.asanyarray(value) if _is_deferred(kind) else value
