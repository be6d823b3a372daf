"""What the groups of methods share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, cast

import mlx.core as mx

from mlxidx._api.options import stored
from mlxidx._mlx.streams import on_stream

R = TypeVar("R")

if TYPE_CHECKING:
    Methods = mx.array  # Both array classes have its `shape`, `ndim`, `size` and `dtype`.
else:
    Methods = object


class Options(TypedDict, total=False):
    """The keywords of every method that computes an array: MLX's `stream` and NumPy's `out`."""

    stream: Any
    out: Any


def run(function: Callable[..., R], /, *args: Any, stream: Any = None, out: Any = None, **kwargs: Any) -> R:
    """Call `function` with these `Options`."""
    result: Any = function(*args, **kwargs) if stream is None else on_stream(stream, function, *args, **kwargs)
    return result if out is None else cast(R, stored(result, out))
