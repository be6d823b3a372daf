"""The protocols by which NumPy, DLPack consumers, `copy` and `pickle` take an array."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from mlxidx._api import (
    dlpack,
    interchange,
    numpy_protocols,
)
from mlxidx._api.methods.base import Methods
from mlxidx._array import pickling
from mlxidx._array.array import Array
from mlxidx._array.scalars import of_same_kind


class Protocols(Methods):
    """The protocols of other libraries."""

    __slots__ = ()

    def __array_function__(
        self, function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return numpy_protocols.array_function(function, types, args, kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        return numpy_protocols.array_ufunc(ufunc, method, *inputs, **options)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return dlpack.export(self, copy, stream=stream, max_version=max_version, dl_device=dl_device)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return interchange.DLPACK_CPU

    def __copy__(self, /) -> Array:
        return of_same_kind(interchange.converted(self), self)

    def __deepcopy__(self, memo: object = None, /) -> Array:
        return of_same_kind(interchange.converted(self), self)

    def __reduce__(self, /) -> tuple[Any, ...]:
        return pickling.reduce(self)
