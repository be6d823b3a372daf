"""The back end, and the choice between its GPU and CPU streams."""

from collections.abc import Callable
from threading import get_ident
from typing import Any, Final, Literal, ParamSpec, TypeAlias, TypeVar

import mlx.core as mx

from mlxidx._mlx import errors, tape
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.threads import LOCK as LOCK
from mlxidx._mlx.threads import MAIN_THREAD, adopt_thread

P = ParamSpec("P")
R = TypeVar("R")

Backend: TypeAlias = Literal["metal", "cuda", "cpu"]

GPU: Final[Backend | None] = "metal" if mx.metal.is_available() else "cuda" if mx.cuda.is_available() else None

# The codes of the dtypes that a short cut must leave to `with_cpu_fallback`.
CPU_ONLY: Final = frozenset({code(mx.float64)} if GPU else ())


# The back end that was current before each `on_cpu` in progress. Only the holder of the lock has any.
_left: Final[list[Backend]] = []


def backend() -> Backend:
    """The back end of MLX's current stream."""
    return tape.guard(_current_backend) if GPU else "cpu"


def _current_backend() -> Backend:
    assert GPU
    with LOCK:
        return GPU if mx.default_device().type is mx.gpu else "cpu"


def on_stream(stream: Any, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` with `stream`, or the default stream of that device, current."""
    # `mx.stream` of MLX 0.32.5 gives back only the stream of the device that was current, so a CPU stream that is
    # entered from the GPU would stay the CPU's default. Its device is entered first.
    return _within(getattr(stream, "device", stream), lambda: _within(stream, function, *args, **kwargs))


def _within(stream: Any, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    adopt_thread()
    tape.log("spoil")
    # In MLX 0.32.5 `mx.stream` changes the default device of the whole process. Two threads that overlap
    # in it would end each other's CPU work early and could leave the default on the CPU for good.
    with LOCK, mx.stream(stream):
        return function(*args, **kwargs)


def on_cpu(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` with the CPU stream current."""
    adopt_thread()
    if not GPU:
        return function(*args, **kwargs)
    with LOCK:
        _left.append(backend())
        try:
            return _within(mx.default_stream(mx.Device(mx.cpu)), function, *args, **kwargs)
        finally:
            _left.pop()


def has_left_gpu() -> bool:
    """Whether `on_cpu` has moved the current work from the GPU, as it does for float64, and not the user."""
    with LOCK:
        return GPU in _left


def on_gpu(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` with the GPU stream current, as for work on the bits of float64."""
    return _within(mx.gpu, function, *args, **kwargs)


def with_cpu_fallback(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` on the current stream, or on the CPU stream if it involves float64.

    float64 may first appear part of the way through, so `function` must be safe to start twice.
    """
    if get_ident() != MAIN_THREAD:
        adopt_thread()
    if not GPU:
        return function(*args, **kwargs)
    for argument in args:
        if isinstance(argument, mx.array) and code(argument.dtype) in CPU_ONLY:
            return on_cpu(function, *args, **kwargs)
    try:
        with LOCK:  # Or another thread's CPU work could change the stream under a plan made for the GPU.
            return function(*args, **kwargs)
    except ValueError as error:
        if not errors.is_float64_on_gpu(error):
            raise
    return on_cpu(function, *args, **kwargs)
