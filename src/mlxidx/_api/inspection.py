"""The standard's inspection API."""

from typing import Final

import mlx.core as mx

from mlxidx._api.data_types import isdtype
from mlxidx._base.device import DEVICE, Device, check_device
from mlxidx._base.dtypes import BY_NAME, DType, default_complex, default_float

_STANDARD_DTYPES: Final = (
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float32", "float64", "complex64", "complex128",
)  # fmt: skip


class Info:
    """What this namespace supports."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional features. The limit on axes is NumPy's, which holds complex128 and receives exports."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        """The one logical device."""
        return DEVICE

    def devices(self) -> tuple[Device, ...]:
        """The one logical device, in a tuple."""
        return (DEVICE,)

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        """The default dtype of each kind. `set_default_dtype` changes the floating ones."""
        check_device(device)
        return {
            "real floating": default_float(),
            "complex floating": default_complex(),
            "integral": mx.int64,
            "indexing": mx.int64,
        }

    def dtypes(self, *, device: Device | None = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """The standard's dtypes by name. It requires that float16 and bfloat16 be left out."""
        check_device(device)
        return {name: BY_NAME[name] for name in _STANDARD_DTYPES if kind is None or isdtype(BY_NAME[name], kind)}


def __array_namespace_info__() -> Info:
    """The capabilities, devices and dtypes of this namespace."""
    return Info()
