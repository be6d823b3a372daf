"""Python's operators. Each is the namespace's function of the same meaning."""

import operator
from collections.abc import Sequence
from typing import Any, Final, Self, TypeAlias

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._api import (
    linear_algebra,
    utilities,
)
from mlxidx._api.elementwise import arithmetic, comparison, logic
from mlxidx._api.interchange import asarray
from mlxidx._api.methods.base import Methods
from mlxidx._array import views
from mlxidx._array.array import Array
from mlxidx._array.complex128 import Complex128Array
from mlxidx._array.scalars import is_scalar
from mlxidx._base import dtypes
from mlxidx._base.promotion import require_same_kind
from mlxidx._boundary.recorded import recorded
from mlxidx._indexing import facts
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import with_cpu_fallback


class _ByProtocol(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, np.ndarray) and type(value).__array_ufunc__ is np.ndarray.__array_ufunc__


class _OrdinaryNdarray(metaclass=_ByProtocol):
    """An ndarray, but not of a subclass that overrides the ufuncs, as a library of units does."""


# Any other type, such as xarray's or Dask's, gets its own turn at the operator.
_OPERANDS: Final = (
    Array,
    float,
    int,
    mx.array,
    complex,
    Complex128Array,
    _OrdinaryNdarray,
    np.number,
    np.bool_,
    list,
    tuple,
    range,
)

_SEQUENCES: Final = frozenset({list, tuple})

Other: TypeAlias = mx.array | Complex128Array | complex | np.number[Any] | np.bool_ | NDArray[Any] | Sequence[Any]


def _in_place_operand(x: Any, other: Any) -> Any:
    """An array keeps its dtype, so NumPy's integer is checked against that range, as Python's is."""
    if isinstance(other, np.matrix):  # NumPy's `*=` ignores its matrix product.
        return np.asarray(other)
    if not isinstance(other, np.integer) or x.dtype not in dtypes.INTEGRAL or is_scalar(x):
        return other
    return other.item()


def _updated(x: Any, result: Any) -> Any:
    """Store the result of an in-place operator in `x` and its views. A scalar stays as it is, and is rebound."""
    if result is NotImplemented or is_scalar(x):
        return result
    if result.shape != x.shape:
        raise ValueError(f"cannot store a result of shape {result.shape} in an array of shape {x.shape}")
    if code(result.dtype) != code(x.dtype):
        require_same_kind(result.dtype, x.dtype)
        result = asarray(result, dtype=x.dtype)
    if isinstance(x, Array):
        with_cpu_fallback(views.assign, x, (), facts.share(unwrap(result), result))
    else:
        x[...] = result
    return x


def _is_count(x: Any) -> bool:
    """Whether `x` repeats a sequence that it multiplies, as in `[0] * n`."""
    return is_scalar(x) and x.dtype in dtypes.INTEGRAL


class Operators(Methods):
    """Python's operators."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    # Above that of ndarray and its subclasses, for the libraries that go by this and not by `__array_ufunc__`.
    __array_priority__ = 100.0

    def __abs__(self, /) -> Array:
        return arithmetic.abs(self)

    def __invert__(self, /) -> Array:
        return logic.bitwise_invert(self)

    def __neg__(self, /) -> Array:
        return arithmetic.negative(self)

    def __pos__(self, /) -> Array:
        return arithmetic.positive(self)

    def __eq__(self, other: object, /) -> Array:
        return comparison.equal(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __ne__(self, other: object, /) -> Array:
        return comparison.not_equal(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __lt__(self, other: Other, /) -> Array:
        return comparison.less(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __le__(self, other: Other, /) -> Array:
        return comparison.less_equal(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __gt__(self, other: Other, /) -> Array:
        return comparison.greater(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __ge__(self, other: Other, /) -> Array:
        return comparison.greater_equal(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __add__(self, other: Other, /) -> Array:
        return arithmetic.add(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __radd__(self, other: Other, /) -> Array:
        return arithmetic.add(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __iadd__(self, other: Other, /) -> Self:
        return _updated(self, self.__add__(_in_place_operand(self, other)))

    def __sub__(self, other: Other, /) -> Array:
        return arithmetic.subtract(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rsub__(self, other: Other, /) -> Array:
        return arithmetic.subtract(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __isub__(self, other: Other, /) -> Self:
        return _updated(self, self.__sub__(_in_place_operand(self, other)))

    def __mul__(self, other: Other, /) -> Array:
        if type(other) in _SEQUENCES and _is_count(self):
            return other * operator.index(self)  # type: ignore[operator, return-value]
        if isinstance(other, np.matrix):  # Its `*` is the matrix product.
            return NotImplemented
        return arithmetic.multiply(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rmul__(self, other: Other, /) -> Array:
        if type(other) in _SEQUENCES and _is_count(self):
            return NotImplemented
        if isinstance(other, np.matrix):
            return other * np.asarray(self)  # type: ignore[return-value]
        return arithmetic.multiply(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __imul__(self, other: Other, /) -> Self:
        return _updated(self, self.__mul__(_in_place_operand(self, other)))

    def __truediv__(self, other: Other, /) -> Array:
        return arithmetic.divide(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rtruediv__(self, other: Other, /) -> Array:
        return arithmetic.divide(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __itruediv__(self, other: Other, /) -> Self:
        return _updated(self, self.__truediv__(_in_place_operand(self, other)))

    def __floordiv__(self, other: Other, /) -> Array:
        return arithmetic.floor_divide(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rfloordiv__(self, other: Other, /) -> Array:
        return arithmetic.floor_divide(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __ifloordiv__(self, other: Other, /) -> Self:
        return _updated(self, self.__floordiv__(_in_place_operand(self, other)))

    def __mod__(self, other: Other, /) -> Array:
        return arithmetic.remainder(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rmod__(self, other: Other, /) -> Array:
        return arithmetic.remainder(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __imod__(self, other: Other, /) -> Self:
        return _updated(self, self.__mod__(_in_place_operand(self, other)))

    def __pow__(self, other: Other, /) -> Array:
        return arithmetic.pow(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rpow__(self, other: Other, /) -> Array:
        return arithmetic.pow(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __ipow__(self, other: Other, /) -> Self:
        return _updated(self, self.__pow__(_in_place_operand(self, other)))

    def __and__(self, other: Other, /) -> Array:
        return logic.bitwise_and(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rand__(self, other: Other, /) -> Array:
        return logic.bitwise_and(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __iand__(self, other: Other, /) -> Self:
        return _updated(self, self.__and__(_in_place_operand(self, other)))

    def __or__(self, other: Other, /) -> Array:
        return logic.bitwise_or(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __ror__(self, other: Other, /) -> Array:
        return logic.bitwise_or(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __ior__(self, other: Other, /) -> Self:
        return _updated(self, self.__or__(_in_place_operand(self, other)))

    def __xor__(self, other: Other, /) -> Array:
        return logic.bitwise_xor(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rxor__(self, other: Other, /) -> Array:
        return logic.bitwise_xor(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __ixor__(self, other: Other, /) -> Self:
        return _updated(self, self.__xor__(_in_place_operand(self, other)))

    def __lshift__(self, other: Other, /) -> Array:
        return logic.bitwise_left_shift(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rlshift__(self, other: Other, /) -> Array:
        return logic.bitwise_left_shift(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __ilshift__(self, other: Other, /) -> Self:
        return _updated(self, self.__lshift__(_in_place_operand(self, other)))

    def __rshift__(self, other: Other, /) -> Array:
        return logic.bitwise_right_shift(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rrshift__(self, other: Other, /) -> Array:
        return logic.bitwise_right_shift(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __irshift__(self, other: Other, /) -> Self:
        return _updated(self, self.__rshift__(_in_place_operand(self, other)))

    @recorded
    def __matmul__(self, other: Other, /) -> Array:
        return linear_algebra.matmul(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rmatmul__(self, other: Other, /) -> Array:
        return linear_algebra.matmul(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __imatmul__(self, other: Other, /) -> Self:
        return _updated(self, self.__matmul__(_in_place_operand(self, other)))

    def __divmod__(self, other: Other, /) -> tuple[Array, Array]:
        return arithmetic.divmod(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rdivmod__(self, other: Other, /) -> tuple[Array, Array]:
        return arithmetic.divmod(other, self) if isinstance(other, _OPERANDS) else NotImplemented

    def __contains__(self, value: object, /) -> bool:
        return bool(utilities.any(self == value))  # Waits.
