"""NumPy's ways to name a dtype and to ask for its kind."""

from types import GenericAlias
from typing import Any, Final, TypeVar, cast

import mlx.core as mx
import numpy as np

from mlxidx._api.interchange import asarray, converted
from mlxidx._array.array import Array
from mlxidx._array.complex128 import Complex128Array
from mlxidx._array.scalars import is_scalar
from mlxidx._base import dtypes, promotion
from mlxidx._base.dtypes import DType
from mlxidx._mlx import dtype_patch

Kind = TypeVar("Kind", bound=type)


class _HasOurScalars(type):
    """A stand-in for its base, one of NumPy's classes of scalars, of which our scalars are instances too."""

    def __instancecheck__(cls, instance: object) -> bool:
        if isinstance(instance, (Array, Complex128Array)):
            return is_scalar(instance) and issubdtype(instance.dtype, cls)
        return isinstance(instance, cls.__bases__)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return issubclass(subclass, cls.__bases__)


def _with_our_scalars(kind: Kind) -> Kind:
    members = {"__module__": "mlxidx", "__doc__": f"`numpy.{kind.__name__}`, for `isinstance` and `issubdtype`."}
    return cast(Kind, _HasOurScalars(kind.__name__, (kind,), members))


generic: Final = _with_our_scalars(np.generic)
number: Final = _with_our_scalars(np.number)
integer: Final = _with_our_scalars(np.integer)
signedinteger: Final = _with_our_scalars(np.signedinteger)
unsignedinteger: Final = _with_our_scalars(np.unsignedinteger)
inexact: Final = _with_our_scalars(np.inexact)
floating: Final = _with_our_scalars(np.floating)
complexfloating: Final = _with_our_scalars(np.complexfloating)

# The place of bfloat16 among those classes.
_BFLOAT16: Final = type("bfloat16", (np.floating,), {})


class _HasEveryDType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, DType)


class dtype(metaclass=_HasEveryDType):
    """The dtype of this name, Python type or NumPy dtype. As a class, it has every dtype for an instance."""

    __module__ = "mlxidx"

    def __new__(cls, dtype: Any) -> Any:
        return dtypes.default_float() if dtype is None else dtypes.as_dtype(dtype)

    def __class_getitem__(cls, item: Any) -> GenericAlias:
        return GenericAlias(cls, item)


def _convert(self: DType, value: Any = 0, /) -> Array:
    """`value` in this dtype: a scalar, or an array if it has axes. A string is read as a number."""
    x = asarray(dtypes.TO_NUMPY[self].type(value) if isinstance(value, str) else value, self)
    return x if x.ndim else converted(x)


def _has_instance(self: DType, value: Any, /) -> bool:
    """Whether `value` is a scalar of this dtype, ours or NumPy's."""
    return isinstance(value, (Array, Complex128Array, np.generic)) and isscalar(value) and self == value.dtype


for _name, _method in ("__call__", _convert), ("__instancecheck__", _has_instance):
    dtype_patch.add_method(_name, _method)
    setattr(dtypes.Complex128, _name, _method)


def _for_numpy(kind: Any) -> Any:
    ours = dtypes.BY_NAME.get(kind) if isinstance(kind, str) else kind
    if not isinstance(ours, DType):
        return kind
    return _BFLOAT16 if ours == mx.bfloat16 else dtypes.TO_NUMPY[ours]


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Whether `arg1` is the dtype `arg2`, or of a class such as `floating`, which has bfloat16 too."""
    return np.issubdtype(_for_numpy(arg1), _for_numpy(arg2))


def promote_types(type1: Any, type2: Any, /) -> DType:
    """The dtype of an operation on arrays of these two, as `result_type` gives it."""
    return promotion.promote(dtypes.as_dtype(type1), dtypes.as_dtype(type2))


def isscalar(element: Any) -> bool:
    """Whether `element` is a Python or NumPy scalar, a string, or a 0-d result that acts as NumPy's scalar."""
    return is_scalar(element) if isinstance(element, (Array, Complex128Array)) else np.isscalar(element)


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype of `x` is complex, whatever its values."""
    if isinstance(x, (list, tuple)):
        return any(map(iscomplexobj, x))
    return x.dtype in dtypes.COMPLEX if isinstance(getattr(x, "dtype", None), DType) else np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """Whether the dtype of `x` is not complex."""
    return not iscomplexobj(x)
