"""How large an array may be, and how it gets memory of its own."""

import os
import resource
from typing import Any, Final

import mlx.core as mx

from mlxidx._mlx.streams import GPU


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

# `mx.contiguous` shares a row-major array's buffer unless that is over this many bytes larger than the array.
SHARED_SLACK: Final = 2**14


def contiguous(x: mx.array, **options: Any) -> mx.array:
    """`mx.contiguous`. A GPU of MLX 0.32.5 has no kernel to copy a 0-d array: CUDA leaves the result unwritten."""
    if x.ndim:
        return mx.contiguous(x, **options)
    stream = options.get("stream")
    return mx.squeeze(mx.contiguous(mx.expand_dims(x, 0, stream=stream), **options), 0, stream=stream)
