"""Python's operators on both array classes. Each is the namespace's function of the same meaning."""

from collections.abc import Callable
from typing import Any, Final, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._api import elementwise, linear_algebra
from mlxidx._api.elementwise.short_cuts import binary_call, short_cut_of
from mlxidx._api.install import install
from mlxidx._api.interchange import asarray
from mlxidx._array import views
from mlxidx._array.array import Array
from mlxidx._array.complex128 import Complex128Array
from mlxidx._base.convert import handle
from mlxidx._base.device import routed
from mlxidx._base.dtypes import code
from mlxidx._base.promotion import require_same_kind

_Binary: TypeAlias = Callable[[Any, Any], Any]

# Any other type, such as xarray's or Dask's, gets its own turn at the operator.
_OPERANDS: Final = mx.array, int, float, complex, Complex128Array, np.ndarray, np.number, np.bool_, list, tuple, range

# Above that of ndarray and its subclasses, for the libraries that go by this and not by `__array_ufunc__`.
_PRIORITY: Final = 100.0

_UNARY: Final = {
    "abs": elementwise.abs,
    "invert": elementwise.bitwise_invert,
    "neg": elementwise.negative,
    "pos": elementwise.positive,
}
_COMPARISONS: Final[dict[str, _Binary]] = {
    "eq": elementwise.equal,
    "ne": elementwise.not_equal,
    "lt": elementwise.less,
    "le": elementwise.less_equal,
    "gt": elementwise.greater,
    "ge": elementwise.greater_equal,
}
_ARITHMETIC: Final[dict[str, _Binary]] = {
    "add": elementwise.add,
    "sub": elementwise.subtract,
    "mul": elementwise.multiply,
    "truediv": elementwise.divide,
    "floordiv": elementwise.floor_divide,
    "mod": elementwise.remainder,
    "pow": elementwise.pow,
    "and": elementwise.bitwise_and,
    "or": elementwise.bitwise_or,
    "xor": elementwise.bitwise_xor,
    "lshift": elementwise.bitwise_left_shift,
    "rshift": elementwise.bitwise_right_shift,
    "matmul": linear_algebra.matmul,
}


def quotient_and_remainder(x1: Any, x2: Any, /) -> tuple[Array, Array]:
    """The results of `floor_divide` and `remainder`."""
    return elementwise.floor_divide(x1, x2), elementwise.remainder(x1, x2)


def _forward(function: _Binary) -> _Binary:
    def general(x1: Any, x2: Any, /) -> Any:
        return function(x1, x2) if isinstance(x1, _OPERANDS) and isinstance(x2, _OPERANDS) else NotImplemented

    short_cut = short_cut_of(function)
    method = general if short_cut is None else binary_call(short_cut, general)
    method.__doc__ = function.__doc__
    return method


def _reflected(forward: _Binary) -> _Binary:
    def method(self: Any, other: Any, /) -> Any:
        """The operator with this array on its right."""
        return forward(other, self)

    return method


def _in_place(forward: _Binary) -> _Binary:
    def method(self: Array | Complex128Array, other: Any, /) -> Any:
        """Update this array and its views. Its shape and dtype stay as they are."""
        result = forward(self, other)
        if result is NotImplemented:
            return result
        if result.shape != self.shape:
            raise ValueError(f"cannot store a result of shape {result.shape} in an array of shape {self.shape}")
        if code(result.dtype) != code(self.dtype):
            require_same_kind(result.dtype, self.dtype)
            result = asarray(result, dtype=self.dtype)
        if isinstance(self, Array):
            routed(views.assign, self, (), handle(result))
        else:
            self[...] = result
        return self

    return method


def _install() -> None:
    methods: dict[str, Callable[..., Any]] = {}
    for name, function in (_COMPARISONS | _ARITHMETIC | {"divmod": quotient_and_remainder}).items():
        methods[f"__{name}__"] = forward = _forward(function)
        if name not in _COMPARISONS:
            methods[f"__r{name}__"] = _reflected(forward)
        if name in _ARITHMETIC:
            methods[f"__i{name}__"] = _in_place(forward)
    for name, method in methods.items():
        method.__name__, method.__qualname__ = name, f"Array.{name}"
    methods |= {f"__{name}__": function for name, function in _UNARY.items()}
    for name, member in {**methods, "__hash__": None, "__array_priority__": _PRIORITY}.items():
        install(name, member)


_install()
