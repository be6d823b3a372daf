"""float64 on the GPU, as bits. A view on the CPU stream shares its memory, and the kernels move and order words."""

from collections.abc import Callable
from functools import partial
from typing import Any, Concatenate, Final, ParamSpec, TypeVar

import mlx.core as mx

from mlxidx._kernels import launch
from mlxidx._mlx import streams
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.tracing import is_traced, schedule

P = ParamSpec("P")
R = TypeVar("R")

# Work on fewer elements does not repay the way to the GPU stream and back.
LEAST: Final = 2**15


def has_kernels(x: mx.array, size: int) -> bool:
    """Whether kernels serve work on `size` elements of `x`: on a GPU's stream, or from the CPU's for float64."""
    if x.dtype != mx.float64:
        return launch.enabled()
    return size >= LEAST and streams.has_left_gpu() and streams.on_gpu(launch.enabled)


def bits_of(x: mx.array) -> mx.array:
    """`x` as unsigned words that the GPU may read. No derivative passes through."""
    bits = launch.words(mx.stop_gradient(x))
    if streams.GPU == "cuda" and x.dtype == mx.float64:
        # MLX 0.32.5 fails if one evaluation passes the CPU's view of device memory on to the GPU.
        schedule(bits)
    return bits


def on_words(function: Callable[Concatenate[mx.array, P], R], x: mx.array, /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` with `bits_of(x)`, on the GPU stream."""
    bits = bits_of(x)
    return streams.on_gpu(function, bits, *args, **kwargs) if x.dtype == mx.float64 else function(bits, *args, **kwargs)


def as_bits(x: mx.array, size: int) -> bool:
    """Whether `x` is float64, and work on `size` of its elements goes to the GPU."""
    return code(x.dtype) in streams.CPU_ONLY and has_kernels(x, size)


def can_move(size: int, x: mx.array, *others: mx.array) -> bool:
    """Whether `moved` serves these arrays without rules for transforms."""
    return as_bits(x, size) and not any(map(is_traced, (x, *others)))


def moved(function: Callable[..., mx.array], x: mx.array, /, *others: Any) -> mx.array:
    """`function(x, *others)` on the GPU, where it only moves the entries of its float64 arguments."""
    bits = [bits_of(a) if isinstance(a, mx.array) and a.dtype == mx.float64 else a for a in others]
    return mx.view(on_words(function, x, *bits), mx.float64)


def where(mask: mx.array, x: mx.array, y: mx.array) -> mx.array:
    """`mx.where` for `x` and `y` of one dtype, which for large float64 is on the GPU."""
    if can_move(max(mask.size, x.size, y.size), x, y):
        return moved(partial(mx.where, mask), x, y)
    return mx.where(mask, x, y)
