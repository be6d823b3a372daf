"""float64 on the GPU, as bits. A view on the CPU stream shares its memory, and the kernels move and order words."""

from collections.abc import Callable
from typing import Concatenate, Final, ParamSpec, TypeVar

import mlx.core as mx

from mlxidx._kernels import launch
from mlxidx._mlx import streams

P = ParamSpec("P")
R = TypeVar("R")

# Work on fewer elements does not repay the way to the GPU stream and back.
LEAST: Final = 2**15


def has_kernels(x: mx.array, size: int) -> bool:
    """Whether kernels serve work on `size` elements of `x`: on a GPU's stream, or from the CPU's for float64."""
    if x.dtype != mx.float64:
        return launch.enabled()
    return size >= LEAST and streams.has_left_gpu() and streams.on_gpu(launch.enabled)


def on_words(function: Callable[Concatenate[mx.array, P], R], x: mx.array, /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` with `x` as unsigned words, on the GPU stream. No derivative passes through."""
    bits = launch.words(mx.stop_gradient(x))
    return streams.on_gpu(function, bits, *args, **kwargs) if x.dtype == mx.float64 else function(bits, *args, **kwargs)
