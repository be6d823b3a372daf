"""The standard's data type functions."""

from dataclasses import dataclass
from typing import Any, Final, Literal, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._api.interchange import asarray, converted
from mlxidx._array.array import Array
from mlxidx._array.scalars import is_scalar
from mlxidx._base import dtypes, promotion
from mlxidx._base.convert import INTEGER_RANGE, counts_as_array, weak_operand
from mlxidx._base.device import Device, check_device
from mlxidx._base.dtypes import DType
from mlxidx._base.promotion import Scalar
from mlxidx._boundary.recorded import recorded

Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

_KINDS: Final[dict[str, frozenset[DType]]] = {
    "bool": frozenset({mx.bool_}),
    "signed integer": dtypes.SIGNED,
    "unsigned integer": dtypes.UNSIGNED,
    "integral": dtypes.INTEGRAL,
    "real floating": dtypes.REAL_FLOATING,
    "complex floating": dtypes.COMPLEX,
    "numeric": dtypes.NUMERIC,
}


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a float dtype, or of each part of a complex one."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's older name for `smallest_normal`."""
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: DType


def _float_info(dtype: DType, fraction_bits: int) -> FloatInfo:
    bits = 8 * dtype.size
    top_exponent = 2 ** (bits - fraction_bits - 2) - 1
    eps = 2.0**-fraction_bits
    largest = (2 - eps) * 2.0**top_exponent
    return FloatInfo(bits, eps, largest, -largest, 2.0 ** (1 - top_exponent), dtype)


_FLOAT_INFO: Final[dict[DType, FloatInfo]] = {
    mx.float16: _float_info(mx.float16, 10),
    mx.bfloat16: _float_info(mx.bfloat16, 7),
    **dict.fromkeys((mx.float32, mx.complex64), _float_info(mx.float32, 23)),
    **dict.fromkeys((mx.float64, dtypes.complex128), _float_info(mx.float64, 52)),
}


def _dtype_of(value: Any) -> DType:
    """A dtype, or that of an array."""
    if value is None:  # NumPy would read it as float64.
        raise TypeError("expected a dtype, not None")
    return dtypes.as_dtype(value if isinstance(value, type) else getattr(value, "dtype", value))


@recorded
def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Device | str | None = None) -> Array:
    """`x` converted to `dtype`. With `copy=False`, `x` itself if it has that dtype already."""
    if getattr(x, "shape", None) == () and is_scalar(x):
        check_device(device)
        return converted(x, _dtype_of(dtype))
    return asarray(x, dtype=_dtype_of(dtype), device=device, copy=True if copy else None)


def can_cast(from_: Any, to: Any, /, casting: Casting = "safe") -> bool:
    """Whether NumPy's rule `casting` allows the conversion. By default, whether `to` holds every value of `from_`."""
    source, target = _dtype_of(from_), _dtype_of(to)
    if casting in ("no", "equiv", "safe"):  # NumPy would judge bfloat16 as float32.
        return target == (promotion.promote_as_numpy(source, target) if casting == "safe" else source)
    return np.can_cast(dtypes.TO_NUMPY[source], dtypes.TO_NUMPY[target], casting)


def finfo(type: Any, /) -> FloatInfo:
    """The limits of a float or complex dtype, as Python numbers."""
    dtype = _dtype_of(type)
    if dtype not in dtypes.INEXACT:
        raise ValueError(f"finfo needs a float or complex dtype, not {dtypes.name_of(dtype)}")
    return _FLOAT_INFO[dtype]


def iinfo(type: Any, /) -> IntegerInfo:
    """The limits of an integer dtype, as Python numbers."""
    dtype = _dtype_of(type)
    if dtype not in dtypes.INTEGRAL:
        raise ValueError(f"iinfo needs an integer dtype, not {dtypes.name_of(dtype)}")
    return IntegerInfo(8 * dtype.size, INTEGER_RANGE[dtype][-1], INTEGER_RANGE[dtype][0], dtype)


def _members(kind: DType | str) -> frozenset[DType]:
    if not isinstance(kind, str):
        return frozenset({_dtype_of(kind)})
    if kind not in _KINDS:
        raise ValueError(f"unknown kind {kind!r}; the kinds are {', '.join(map(repr, _KINDS))}")
    return _KINDS[kind]


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether `dtype` is of the given kind, or of any in a tuple. float16 and bfloat16 are "real floating"."""
    return _dtype_of(dtype) in frozenset[DType]().union(*map(_members, kind if isinstance(kind, tuple) else (kind,)))


def _promotion_operand(value: Any) -> DType | Scalar:
    if isinstance(value, (np.number, np.bool_)):
        return _dtype_of(value) if counts_as_array(value) else weak_operand(value)
    return value if isinstance(value, (int, float, complex)) else _dtype_of(value)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype of an operation on the arguments. Python's scalars count only by their kind."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least 1 array or dtype, and got 0")
    return promotion.result_dtype(*map(_promotion_operand, arrays_and_dtypes))
