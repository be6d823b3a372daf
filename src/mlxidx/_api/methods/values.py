"""What an array tells Python: its namespace, its device, and its values as numbers and text."""

import math
import sys
from types import ModuleType
from typing import Any, Final, Self

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._api.constants import __array_api_version__
from mlxidx._api.methods.base import Methods
from mlxidx._array.complex128 import Complex128Array, to_host
from mlxidx._base import dtypes
from mlxidx._base.convert import to_numpy
from mlxidx._base.device import DEVICE, Device, check_device
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.tracing import can_read, require_values

_API_VERSIONS: Final = "2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__


def _values(x: mx.array | Complex128Array, purpose: str) -> NDArray[Any]:
    return to_numpy(x, purpose) if isinstance(x, mx.array) else to_host(x)  # Waits.


def _only_value(x: mx.array | Complex128Array, purpose: str, error: type[Exception]) -> Any:
    if x.size != 1:
        raise error(f"{purpose} needs an array of exactly 1 element, not one of shape {x.shape}")
    if isinstance(x, Complex128Array):
        return to_host(x).item()
    require_values(x := unwrap(x), purpose)  # Waits.
    return x.item()


def _is_known(x: mx.array | Complex128Array) -> bool:
    return not isinstance(x, mx.array) or can_read(x)  # Waits.


class Values(Methods):
    """The methods that answer with Python's own objects."""

    __slots__ = ()

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """The `mlxidx` module. It serves callers of earlier versions of the standard too."""
        if api_version is not None and api_version not in _API_VERSIONS:
            raise ValueError(f"unknown api_version {api_version!r}; the versions are {', '.join(_API_VERSIONS)}")
        return sys.modules["mlxidx"]

    @property
    def device(self) -> Device:
        """The one logical device."""
        return DEVICE

    def to_device(self, device: Device, /, *, stream: int | Any | None = None) -> Self:
        """The array itself: every stream can read it where it is."""
        check_device(device)
        return self

    def item(self, /, *index: Any) -> Any:
        """The only element, or the one at a flat or full index, as a Python number."""
        return _values(self, "item()").item(*index) if index else _only_value(self, "item()", ValueError)  # Waits.

    def tolist(self, /) -> Any:
        """The values as nested lists of Python numbers."""
        return _values(self, "tolist()").tolist()  # Waits.

    def __bool__(self, /) -> bool:
        """Whether the only element is not zero."""
        return bool(_only_value(self, "a truth value", ValueError))  # Waits.

    def __int__(self, /) -> int:
        """The only element, rounded towards zero."""
        return int(_only_value(self, "int()", TypeError))  # Waits.

    def __float__(self, /) -> float:
        """The only element, which must be real."""
        return float(_only_value(self, "float()", TypeError))  # Waits.

    def __complex__(self, /) -> complex:
        """The only element."""
        return complex(_only_value(self, "complex()", TypeError))  # Waits.

    def __round__(self, ndigits: int | None = None, /) -> Any:
        """A 0-d array to the nearest Python integer, or as a scalar with `ndigits` decimal places."""
        if self.ndim:
            raise TypeError(f"round() needs a 0-d array, not one of shape {self.shape}; use the method round")
        return round(_only_value(self, "round()", TypeError)) if ndigits is None else self.round(ndigits)  # Waits.

    def __trunc__(self, /) -> int:
        return int(self)  # Waits.

    def __floor__(self, /) -> int:
        return math.floor(_only_value(self, "floor()", TypeError))  # Waits.

    def __ceil__(self, /) -> int:
        return math.ceil(_only_value(self, "ceil()", TypeError))  # Waits.

    def __index__(self, /) -> int:
        """The value of a 0-d integer array."""
        if self.ndim or self.dtype not in dtypes.INTEGRAL:
            raise TypeError(
                f"only a 0-d integer array can serve as an integer, not one of shape {self.shape} "
                f"and dtype {dtypes.name_of(self.dtype)}"
            )
        return _only_value(self, "use as a Python integer", TypeError)  # Waits.

    def __bytes__(self, /) -> bytes:
        """The elements in row-major order."""
        return _values(self.view(mx.uint16) if self.dtype == mx.bfloat16 else self, "bytes()").tobytes()  # Waits.

    def __repr__(self, /) -> str:
        """The values and the dtype. Under `compile` and `vmap`, the shape in place of the values."""
        prefix, dtype = f"{type(self).__name__}(", f"dtype={dtypes.name_of(self.dtype)})"
        if not _is_known(self):  # Waits.
            return f"{prefix}<traced>, shape={self.shape}, {dtype}"
        text = np.array2string(_values(self, "repr()"), separator=", ", prefix=prefix)
        hides_shape = self.size == 0 or "..." in text
        return f"{prefix}{text}, shape={self.shape}, {dtype}" if hides_shape else f"{prefix}{text}, {dtype}"

    def __str__(self, /) -> str:
        """The values as NumPy prints them."""
        return str(_values(self, "str()")) if _is_known(self) else repr(self)  # Waits.

    def __format__(self, spec: str, /) -> str:
        """A 0-d array takes the format specifications of its Python number."""
        if not spec:
            return str(self)
        if self.ndim:
            raise TypeError(f"the format {spec!r} needs a 0-d array, not one of shape {self.shape}")
        return format(_only_value(self, "format()", TypeError), spec)  # Waits.
