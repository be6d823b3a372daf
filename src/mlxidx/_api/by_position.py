"""Indexing of complex128 arrays: the same call on a table of positions says where each value goes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def positions_like(x: NDArray[Any]) -> NDArray[np.int64]:
    """The row-major position of each element."""
    return np.arange(x.size).reshape(x.shape)


def read(function: Callable[..., Any], x: Any, *args: Any, fill_value: Any = None, **kwargs: Any) -> NDArray[Any]:
    """The result of `function`, which selects from its first argument and takes `fill_value`."""
    values = np.asarray(x)
    found = np.asarray(function(positions_like(values), *args, fill_value=-1, **kwargs))
    return np.append(values, np.nan if fill_value is None else fill_value)[found]


def write(x: NDArray[Any], sources: Any, values: NDArray[Any]) -> None:
    """Store `values` in `x`. `sources` has the shape of `x`, and holds a position in `values`, or -1."""
    sources = np.asarray(sources)
    x[sources >= 0] = values.ravel()[sources[sources >= 0]]
