"""The one logical device, and how much fits on it."""

import math
from typing import Final

from mlxidx._base import dtypes
from mlxidx._base.axes import Shape, as_shape
from mlxidx._base.dtypes import DType
from mlxidx._mlx.memory import MAX_BYTES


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
    # Not `in`: comparing one of MLX's own devices with anything else raises.
    if not (device is None or isinstance(device, Device) or (isinstance(device, str) and device == "cpu")):
        raise ValueError(f"unknown device {device!r}; the only one is {DEVICE!r}. mx.stream chooses the processor")


def check_size(shape: Shape, dtype: DType) -> None:
    """Refuse an array that MLX cannot describe or the device cannot hold."""
    needed = math.prod(as_shape(shape)) * dtype.size
    if needed > MAX_BYTES:
        raise MemoryError(
            f"an array of shape {shape} and dtype {dtypes.name_of(dtype)} needs {needed:,} bytes; "
            f"the device's limit is {MAX_BYTES:,}"
        )
