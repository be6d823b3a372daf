"""float64 on the GPU, as bits. A view on the CPU stream shares its memory, and the kernels move and order words."""

from collections.abc import Callable
from typing import Any, Concatenate, Final, ParamSpec, TypeVar

import mlx.core as mx

from mlxidx._autodiff import selection
from mlxidx._kernels import launch
from mlxidx._mlx import streams
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.tracing import any_traced, can_read

P = ParamSpec("P")
R = TypeVar("R")

# Work on fewer elements does not repay the way to the GPU stream and back.
LEAST: Final = 2**15
_HAS_DEVICE_MEMORY: Final = streams.GPU == "cuda"
_FLOAT64: Final = code(mx.float64)


def has_kernels(x: mx.array, size: int) -> bool:
    """Whether kernels serve work on `size` elements of `x`: on a GPU's stream, or from the CPU's for float64."""
    if code(x.dtype) != _FLOAT64:
        return launch.enabled()
    return size >= LEAST and streams.has_left_gpu() and launch.allowed()


def bits_of(x: mx.array) -> mx.array:
    """`x` as unsigned words. No derivative passes through."""
    return launch.words(mx.stop_gradient(x))


def _settled(argument: Any) -> Any:
    """An argument under a transform, evaluated if it can be, and else in memory that the CPU has written."""
    if not isinstance(argument, mx.array) or can_read(argument):  # Waits.
        return argument
    return mx.maximum(argument, argument)


def handed_over(function: Callable[..., R], /, *arguments: Any, **named: Any) -> R:
    """Call `function` on the GPU stream, with words for each float64 array in `arguments`, which needs no derivative.

    Every array that it reads must be an argument.
    """
    given = [mx.view(a, mx.uint64) if isinstance(a, mx.array) and code(a.dtype) == _FLOAT64 else a for a in arguments]
    # MLX 0.32.5 fails if one evaluation passes the CPU's view of device memory on to the GPU. Indices and masks may be
    # such views too, since all of a call with float64 is built on the CPU stream.
    if _HAS_DEVICE_MEMORY and not can_read(*given, *named.values()):  # Waits.
        given, named = _settled(given), {name: _settled(value) for name, value in named.items()}
    return streams.on_gpu(function, *given, **named)


def on_words(function: Callable[Concatenate[mx.array, P], R], x: mx.array, /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` with `bits_of(x)`, which for float64 are `handed_over`."""
    if code(x.dtype) != _FLOAT64:
        return function(bits_of(x), *args, **kwargs)
    return handed_over(function, bits_of(x), *args, **kwargs)


def as_bits(x: mx.array, size: int) -> bool:
    """Whether `x` is float64, and work on `size` of its elements goes to the GPU."""
    return code(x.dtype) in streams.CPU_ONLY and has_kernels(x, size)


def can_move(size: int, x: mx.array, *others: mx.array) -> bool:
    """Whether `moved` serves these arrays without rules for transforms."""
    return as_bits(x, size) and not any_traced(x, *others)


def moved(function: Callable[..., mx.array], /, *arguments: Any) -> mx.array:
    """`function(*arguments)` on the GPU, where it only moves the entries of float64 arrays. It has no derivative."""
    return mx.view(handed_over(function, *arguments), mx.float64)


def where(mask: mx.array, x: mx.array, y: mx.array) -> mx.array:
    """`selection.where`, which for large float64 is on the GPU."""
    if can_move(max(mask.size, x.size, y.size), x, y):
        return moved(mx.where, mask, x, y)
    return selection.where(mask, x, y)
