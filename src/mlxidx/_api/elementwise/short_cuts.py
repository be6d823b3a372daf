"""A way past `@public` for the calls that MLX already answers as the standard does."""

from collections.abc import Callable, Set
from functools import wraps
from typing import Any, Final, NamedTuple, TypeVar, cast

import mlx.core as mx

from mlxidx._array.array import Array, own
from mlxidx._base import device, dtypes
from mlxidx._base.convert import INTEGER_RANGE, scalar
from mlxidx._base.dtypes import DType, code

F = TypeVar("F", bound=Callable[..., Any])

_FLOATS: Final = dtypes.codes(dtypes.REAL_FLOATING)
_INTEGER_RANGE: Final = {code(dtype): allowed for dtype, allowed in INTEGER_RANGE.items()}
_EXACT_AS_FLOAT: Final = range(-(2**53), 2**53)


class ShortCut(NamedTuple):
    """An MLX function, and the codes of the dtypes for which its result needs no repair."""

    native: Callable[..., mx.array]
    keys: frozenset[int]


def _operand(value: object, dtype: mx.Dtype, key: int) -> mx.array | None:
    """A Python number as an array of `dtype`, or None if it needs promotion or is no such number."""
    if key in _FLOATS:
        if type(value) is float or (type(value) is int and value in _EXACT_AS_FLOAT):
            return scalar(float(value), dtype)
    elif type(value) is int and value in _INTEGER_RANGE.get(key, ()):
        return scalar(value, dtype)
    return None


def unary_call(short_cut: ShortCut, general: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """`general`, with `short_cut` taken for an `Array`."""
    native, keys = short_cut

    def call(x: Any, /) -> Any:
        if type(x) is Array and code(x.dtype) in keys:
            return own(native(x))
        return general(x)

    return call


def binary_call(short_cut: ShortCut, general: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """`general`, with `short_cut` taken for an `Array` and either another of its dtype or a Python number."""
    native, keys = short_cut

    def call(x1: Any, x2: Any, /) -> Any:
        if type(x1) is Array:
            if (key := code(x1.dtype)) in keys:
                if type(x2) is Array:
                    if code(x2.dtype) == key:
                        return own(native(x1, x2))
                elif (number := _operand(x2, x1.dtype, key)) is not None:
                    return own(native(x1, number))
        elif (
            type(x2) is Array
            and (key := code(x2.dtype)) in keys
            and (number := _operand(x1, x2.dtype, key)) is not None
        ):
            return own(native(number, x2))
        return general(x1, x2)

    return call


def _decorator(make: Callable[..., Any], native: Callable[..., mx.array], served: Set[DType]) -> Callable[[F], F]:
    short_cut = ShortCut(native, dtypes.codes(served) - device.CPU_ONLY)

    def decorate(general: F) -> F:
        call = wraps(general)(make(short_cut, general))
        call.__dict__["_short_cut"] = short_cut
        return cast(F, call)

    return decorate


def unary(native: Callable[..., mx.array], served: Set[DType]) -> Callable[[F], F]:
    """Above `@public`: for the dtypes `served`, this function of one array is `native`."""
    return _decorator(unary_call, native, served)


def binary(native: Callable[..., mx.array], served: Set[DType]) -> Callable[[F], F]:
    """Above `@public`: for the dtypes `served`, this function of two operands is `native`."""
    return _decorator(binary_call, native, served)


def short_cut_of(function: Callable[..., Any]) -> ShortCut | None:
    """The short cut that `binary` or `unary` gave `function`, if any."""
    return function.__dict__.get("_short_cut")
