"""The one logical device: which back end it has, what runs on the CPU stream, and how much fits."""

import math
import os
import resource
import threading
from collections.abc import Callable
from typing import Any, Final, Literal, ParamSpec, TypeAlias, TypeVar

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.axes import Shape, as_shape
from mlxidx._base.dtypes import DType, code

P = ParamSpec("P")
R = TypeVar("R")

Backend: TypeAlias = Literal["metal", "cuda", "cpu"]

GPU: Final[Backend | None] = "metal" if mx.metal.is_available() else "cuda" if mx.cuda.is_available() else None

# The codes of the dtypes that a short cut must leave to `routed`.
CPU_ONLY: Final = dtypes.codes({mx.float64} if GPU else ())


class Device:
    """MLX's unified memory. Every array lives here; work runs on MLX's current stream."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "mlxidx.Device()"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device)

    def __hash__(self) -> int:
        return hash(Device)


DEVICE: Final = Device()


def check_device(device: object) -> None:
    """Accept None, our device, or "cpu", which NumPy users pass and unified memory satisfies."""
    if device not in (None, DEVICE, "cpu"):
        raise ValueError(f"unknown device {device!r}; the only one is {DEVICE!r}. mx.stream chooses the processor")


# In MLX 0.32.5 `mx.stream` changes the default device of the whole process. Two threads that overlap
# in it would end each other's CPU work early and could leave the default on the CPU for good.
# Evaluation, writes and the tables of views take the same lock: they nest, so several locks could deadlock.
LOCK: Final = threading.RLock()


def backend() -> Backend:
    """The back end of MLX's current stream."""
    if not GPU:
        return "cpu"
    with LOCK:
        return GPU if mx.default_device().type is mx.gpu else "cpu"


def on_stream(stream: Any, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` with `stream`, or the default stream of that device, current."""
    with LOCK, mx.stream(stream):
        return function(*args, **kwargs)


def on_cpu(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` with the CPU stream current."""
    if not GPU:
        return function(*args, **kwargs)
    return on_stream(mx.default_stream(mx.Device(mx.cpu)), function, *args, **kwargs)


def routed(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Call `function` on the current stream, or on the CPU stream if it involves float64.

    float64 may first appear part of the way through, so `function` must be safe to start twice.
    """
    if not GPU:
        return function(*args, **kwargs)
    for argument in args:
        if isinstance(argument, mx.array) and code(argument.dtype) in CPU_ONLY:
            return on_cpu(function, *args, **kwargs)
    try:
        with LOCK:  # Or another thread's CPU work could change the stream under a plan made for the GPU.
            return function(*args, **kwargs)
    except ValueError as error:
        if "float64 is not supported on the GPU" not in str(error):
            raise
    return on_cpu(function, *args, **kwargs)


def _memory_limit() -> int:
    limits = [
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
    ]
    if GPU:
        info: dict[str, Any] = mx.device_info(mx.gpu)
        limits.append(info["max_buffer_length" if GPU == "metal" else "total_memory"])
    return min(limit for limit in limits if limit > 0)


# The largest array, in bytes. MLX 0.32.5 crashes on an allocation that fails.
MAX_BYTES: Final = _memory_limit()


def check_size(shape: Shape, dtype: DType) -> None:
    """Refuse an array that MLX cannot describe or the device cannot hold."""
    needed = math.prod(as_shape(shape)) * dtype.size
    if needed > MAX_BYTES:
        raise MemoryError(
            f"an array of shape {shape} and dtype {dtypes.name_of(dtype)} needs {needed:,} bytes; "
            f"the device's limit is {MAX_BYTES:,}"
        )
