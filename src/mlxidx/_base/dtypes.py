"""The dtypes, their kinds, their NumPy counterparts and the default float dtype."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, Final, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._mlx import tape
from mlxidx._mlx.dtype_patch import LIKE_NUMPY, code, is_spelled


class Complex128:
    """The dtype that MLX lacks. Arrays of it hold NumPy data."""

    __slots__ = ()
    size = itemsize = 16
    name = "complex128"
    kind = "c"
    __numpy_dtype__ = np.dtype(np.complex128)

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return other is self or (not isinstance(other, mx.Dtype) and is_spelled(self.name, other))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__numpy_dtype__, name) if name in LIKE_NUMPY else object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return "mlxidx.complex128"

    def __reduce__(self) -> str:
        return "complex128"


class FallBackToNumPy(Exception):
    """Raised where a complex128 value would be made. The boundary then hands the call to NumPy."""


DType: TypeAlias = mx.Dtype | Complex128

complex128: Final = Complex128()

SIGNED: Final = frozenset[DType]({mx.int8, mx.int16, mx.int32, mx.int64})
UNSIGNED: Final = frozenset[DType]({mx.uint8, mx.uint16, mx.uint32, mx.uint64})
INTEGRAL: Final = SIGNED | UNSIGNED
REAL_FLOATING: Final = frozenset[DType]({mx.float16, mx.bfloat16, mx.float32, mx.float64})
COMPLEX: Final = frozenset[DType]({mx.complex64, complex128})
INEXACT: Final = REAL_FLOATING | COMPLEX
NUMERIC: Final = INTEGRAL | INEXACT
ALL: Final = NUMERIC | {mx.bool_}

UNSIGNED_OF_SIZE: Final = {1: mx.uint8, 2: mx.uint16, 4: mx.uint32, 8: mx.uint64}


def codes(members: Iterable[DType]) -> frozenset[int]:
    """The `code` of each dtype."""
    return frozenset(map(code, members))


def name_of(dtype: DType) -> str:
    """The standard's name of `dtype`, such as "float32"."""
    return repr(dtype).rpartition(".")[2]


BY_NAME: Final = {name_of(dtype): dtype for dtype in ALL}

# NumPy has no bfloat16; float32 holds each of its values exactly.
TO_NUMPY: Final[dict[DType, np.dtype[Any]]] = {
    dtype: np.dtype("float32" if name == "bfloat16" else name) for name, dtype in BY_NAME.items()
}
_FROM_NUMPY: Final = {TO_NUMPY[dtype]: dtype for dtype in ALL - {mx.bfloat16}}


def as_dtype(value: Any) -> DType:
    """Read one of our dtypes, or anything that `np.dtype` reads."""
    if isinstance(value, (mx.Dtype, Complex128)):
        return value
    if isinstance(value, str) and value in BY_NAME:
        return BY_NAME[value]
    foreign = np.dtype(value)
    dtype = _FROM_NUMPY.get(foreign) or BY_NAME.get(foreign.name)
    if dtype is None:
        raise TypeError(f"dtype {foreign} is not supported; the dtypes are {', '.join(sorted(BY_NAME))}")
    return dtype


def native(dtype: DType) -> mx.Dtype:
    """`dtype` for use in an MLX call. complex128 sends the current public call to NumPy instead."""
    if isinstance(dtype, Complex128):
        raise FallBackToNumPy
    return dtype


_default_float = mx.float32
_default_for_one_call: Final = ContextVar[mx.Dtype]("default_float")


def default_float() -> mx.Dtype:
    """The dtype of Python floats, and of float results made from integers."""
    dtype = _default_for_one_call.get(_default_float)
    if tape.ACTIVE:
        tape.log("guard", default_float, (), dtype)
    return dtype


def default_complex() -> DType:
    """The complex dtype with the precision of `default_float`."""
    return complex128 if default_float() == mx.float64 else mx.complex64


def with_float64_default(function: Callable[[], Any]) -> Any:
    """Call `function` under NumPy's dtype rules, which other threads do not see."""
    token = _default_for_one_call.set(mx.float64)
    try:
        return function()
    finally:
        _default_for_one_call.reset(token)


def set_default_dtype(dtype: Any, /) -> None:
    """Choose float32 (the initial setting) or float64 as the default float dtype of the process.

    The default complex dtype follows it. GPUs have no float64, so its arithmetic runs on the CPU.

    Args:
        dtype: float32 or float64, in any spelling.

    Raises:
        ValueError: It is another dtype.

    Example:
        >>> xp.set_default_dtype(xp.float64)
        >>> xp.ones(2).dtype == xp.float64
        True
        >>> xp.set_default_dtype(xp.float32)
    """
    global _default_float
    chosen = as_dtype(dtype)
    if chosen not in (mx.float32, mx.float64):
        raise ValueError(f"the default dtype must be float32 or float64, not {name_of(chosen)}")
    _default_float = native(chosen)
