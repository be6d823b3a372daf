"""The elementwise methods, and the `in` operator."""

import operator
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._api import elementwise, utilities
from mlxidx._api.install import install_method, method, plain_method
from mlxidx._array.array import Array
from mlxidx._boundary import complex128_by, public
from mlxidx._ops.decimals import round_to
from mlxidx._ops.moments import as_floating

for _name in "abs", "conj", "cos", "exp", "log", "log10", "log1p", "log2", "reciprocal", "sin", "sqrt", "square":
    install_method(_name, getattr(elementwise, _name))
install_method("conjugate", elementwise.conj)


@method
@public
@complex128_by(lambda x: 1 / np.sqrt(x))
def rsqrt(self: mx.array, /) -> mx.array:
    """The reciprocal of the square root."""
    return mx.rsqrt(as_floating(self))


@method
@public
@complex128_by(np.round)
def round_(self: mx.array, /, decimals: int = 0) -> mx.array:
    """Round to `decimals` places, with ties to even. A negative number rounds to tens, hundreds and so on."""
    return round_to(self, operator.index(decimals))


@method
def clip(self: Array, /, min: Any = None, max: Any = None) -> Array:
    """Limit each element to the range from `min` to `max`."""
    return elementwise.clip(self, min=min, max=max)


@plain_method
def __contains__(self: Array, value: object, /) -> bool:
    """Whether any element equals `value`."""
    return bool(utilities.any(self == value))  # Waits.
