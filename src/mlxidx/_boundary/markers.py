"""The annotations that say how `@public` reads an argument. Each may also be `| None`.

A marker's type is a union with `Any`. A type checker then lets a caller pass any array-like, and checks the function's
body against what the reader delivers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._array.array import Array, wrap
from mlxidx._array.complex128 import Complex128Array
from mlxidx._base.convert import as_argument, as_array, counts_as_array, weak_operand
from mlxidx._base.device import Device, check_device
from mlxidx._base.dtypes import FallBackToNumPy, as_dtype, native
from mlxidx._base.foreign import fetched
from mlxidx._base.promotion import Scalar
from mlxidx._indexing import facts
from mlxidx._mlx.constants import protected
from mlxidx._mlx.exposure import adopted
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.traces import TRACES


@dataclass(frozen=True, repr=False)
class Marker:
    """How an argument is converted, and what `help` calls its type."""

    name: str
    read: Callable[[Any], Any]
    writes: bool = False

    def __repr__(self) -> str:
        return self.name


def _read_array(value: Any) -> mx.array:
    if isinstance(value, mx.array):
        handle = facts.handle(value)
        return facts.share(protected(handle), handle) if TRACES else handle
    if isinstance(value, Complex128Array):
        raise FallBackToNumPy
    return with_cpu_fallback(as_argument, fetched(value))


def _read_arrays(values: Any) -> list[mx.array]:
    if isinstance(values, Iterator):  # The complex128 route would find it used up.
        raise TypeError(f"arrays must be given in a list or tuple, not a {type(values).__name__}")
    return [_read_array(value) for value in (adopted(values) if type(values) is mx.array else values)]


def _read_operand(value: Any) -> mx.array | Scalar:
    if isinstance(value, (np.number, np.bool_)):
        return _read_array(value) if counts_as_array(value) else weak_operand(value)
    return value if isinstance(value, (int, float, complex)) else _read_array(value)


def _read_endpoint(value: Any) -> mx.array | Scalar:
    return as_array(value) if isinstance(value, np.float32) else _read_operand(value)


def _read_object(value: Any) -> mx.array:
    return value if isinstance(value, mx.array) else wrap(unwrap(_read_array(value)))


def _read_target(value: Any) -> mx.array:
    if not isinstance(value, (mx.array, Complex128Array)):
        raise TypeError(f"cannot write in place to a {type(value).__name__}; make it an array with asarray first")
    return _read_object(value)


# Arrives as a plain `mx.array`, with MLX's own operators. It shares the user's `facts`, so never update it in place.
ArrayLike: TypeAlias = Annotated[mx.array | Any, Marker("ArrayLike", _read_array)]
# Arrives as a list of them.
ArrayLikes: TypeAlias = Annotated[Sequence[mx.array] | Any, Marker("Sequence[ArrayLike]", _read_arrays)]
# Like `ArrayLike`, but Python's scalars stay, and NumPy's arrive as Python's (an integer as a `SizedInt`) unless
# they count as arrays in promotion.
Operand: TypeAlias = Annotated[mx.array | Scalar | Any, Marker("ArrayLike", _read_operand)]
# Like `Operand`, but a NumPy float32 arrives as an array, so that its precision is known.
Endpoint: TypeAlias = Annotated[mx.array | Scalar | Any, Marker("ArrayLike", _read_endpoint)]
# An MLX array arrives as the user's own object, to be viewed or returned as it is.
Viewed: TypeAlias = Annotated[Array | Any, Marker("ArrayLike", _read_object)]
# The same, for a function that writes to it. Nothing else is accepted.
Target: TypeAlias = Annotated[mx.array, Marker("Array", _read_target, writes=True)]
# Arrives as it was given, or `fetched`. The function reads it, as indices or in the dtype of another argument.
Unconverted: TypeAlias = Annotated[Any, Marker("ArrayLike", fetched)]
# Arrives as an MLX dtype.
DTypeLike: TypeAlias = Annotated[mx.Dtype | Any, Marker("DTypeLike", lambda value: native(as_dtype(value)))]
# Is checked, and arrives as None.
DeviceLike: TypeAlias = Annotated[Device | str, Marker("Device", check_device)]
