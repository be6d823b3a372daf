"""What MLX 0.32.5 cannot do on a GPU, apart from float64, which `device.routed` handles."""

from typing import Final, Literal, TypeAlias

import mlx.core as mx

from mlxidx._base.device import backend

Operation: TypeAlias = Literal["argmax", "argmin", "arcsinh", "arccosh", "arctanh", "decomposition", "fft"]

_NO_COMPLEX_KERNEL: Final = {
    "metal": {"argmax", "argmin", "arcsinh", "arccosh", "arctanh"},
    "cuda": {"argmax", "argmin"},
}


def _metal_has_fft(points: int) -> bool:
    # A length that is no power of two is padded to one of at least twice its size.
    return points <= (2**24 if points & (points - 1) == 0 else 2**23)


def stream_for(operation: Operation, dtype: mx.Dtype, *points: int) -> mx.DeviceType | None:
    """The `stream=` for an MLX call: the CPU's if the current GPU lacks it. `points` are an FFT's lengths."""
    gpu = backend()
    if gpu == "cpu":
        return None
    if operation == "fft":
        lacking = gpu == "metal" and not all(map(_metal_has_fft, points))
    else:
        lacking = operation == "decomposition" or (dtype == mx.complex64 and operation in _NO_COMPLEX_KERNEL[gpu])
    return mx.cpu if lacking else None
