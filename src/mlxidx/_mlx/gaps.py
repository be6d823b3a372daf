"""What MLX 0.32.5 cannot do on a GPU, apart from float64 and decompositions, which always use the CPU stream."""

import math
import sys
from functools import cache

import mlx.core as mx

from mlxidx._mlx.streams import GPU, backend
from mlxidx._mlx.tape import guard


def _metal_has_fft(points: int) -> bool:
    # A length that is no power of two is padded to one of at least twice its size.
    return points <= (2**24 if points & (points - 1) == 0 else 2**23)


def fft_stream(*points: int) -> mx.DeviceType | None:
    """The `stream=` for an FFT of these lengths: the CPU's if the current GPU has no kernel that long."""
    return mx.cpu if backend() == "metal" and not all(map(_metal_has_fft, points)) else None


def sortable_rows() -> int:
    """The most rows that one sort can take. CUDA's kernels put them on the short axis of the grid."""
    return 2**16 - 1 if backend() == "cuda" else sys.maxsize


@cache
def _gpu_argmax_skips_nan() -> bool:
    sample = mx.array([1.0, math.nan, 2.0, math.nan, 0.0])
    return [mx.argmax(sample).item(), mx.argmin(sample).item()] != [1, 1]  # Waits.


def argmax_skips_nan() -> bool:
    """Whether `argmax` and `argmin` on the current stream pass over NaN.

    The GPU kernels of MLX 0.32.2 do, and MLX documents neither behaviour. Making up for it doubles
    the time, so the GPU is asked, once.
    """
    return backend() != "cpu" and _gpu_argmax_skips_nan()


@cache
def _has_matrix_units() -> bool:
    if GPU == "metal":
        return mx.metal.is_nax_available()
    return int(mx.device_info(mx.gpu).get("compute_capability_major", 8)) >= 8


def _allows_tf32() -> bool:
    return mx.config.get("MLX_ENABLE_TF32", 1) != 0


def matmul_uses_tf32(dtype: mx.Dtype) -> bool:
    """Whether MLX may round the factors of a matrix product on the current stream to 11 bits."""
    gpu = backend()
    affected = gpu != "cpu" and (dtype == mx.float32 or (dtype == mx.complex64 and gpu == "cuda"))
    return affected and _has_matrix_units() and guard(_allows_tf32)


def has_slow_blas() -> bool:
    """Whether the CPU's matrix product is BLAS's reference code, 20 times slower than NumPy's. Macs have Accelerate."""
    return sys.platform == "linux"


def host_read_moves_memory() -> bool:
    """Whether the host's first read of a result allocates and copies. CUDA's does, beyond 8 bytes: 0.1 ms or more."""
    return backend() == "cuda"
