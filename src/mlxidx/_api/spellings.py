"""NumPy's spellings of what the standard, or a method, has under another name."""

import math
from typing import TYPE_CHECKING, Any

from mlxidx._api import manipulation
from mlxidx._api.elementwise import arithmetic, comparison, logic, transcendental
from mlxidx._api.interchange import Order, asarray
from mlxidx._api.methods import ArrayMethods
from mlxidx._api.options import stored
from mlxidx._array.array import Array
from mlxidx._base.axes import Shape, many_axes

if TYPE_CHECKING:
    ndarray = Array
else:
    ndarray = ArrayMethods  # So that complex128 arrays are instances too.


def array(object: Any, dtype: Any = None, *, copy: bool | None = True, order: Order = "K", ndmin: int = 0) -> Array:
    """`asarray`, but a copy by default, and with leading axes added until there are `ndmin`."""
    x = asarray(object, dtype, order, copy=copy)
    return x if x.ndim >= ndmin else x.reshape((1,) * (ndmin - x.ndim) + x.shape)


def copy(a: Any, order: Order = "K") -> Array:
    """An array that later writes do not share."""
    return array(a, order=order)


def ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    """`a` with at least one axis: a copy, unless it is contiguous in row-major order."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def swapaxes(a: Any, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged."""
    return asarray(a).swapaxes(axis1, axis2)


def ravel(a: Any, order: str = "C") -> Array:
    """The elements as a vector, by rows ("C") or by columns ("F"): a view if they are contiguous in that order."""
    return asarray(a).ravel(order)


def shape(a: Any) -> Shape:
    """The length of each axis."""
    return tuple((a if hasattr(a, "shape") else asarray(a)).shape)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: int | tuple[int, ...] | None = None) -> int:
    """The number of elements along the given axes, by default all."""
    lengths = shape(a)
    return math.prod(lengths[place] for place in many_axes(axis, len(lengths)))


def round(x: Any, /, decimals: int = 0, out: Any = None) -> Array:
    """Round to `decimals` places, halves to even, in the same dtype. A negative number rounds to tens and so on."""
    is_whole = type(decimals) is int and decimals == 0
    return stored(arithmetic.round(x) if is_whole else arithmetic.round_decimals(x, decimals), out)


def clip(
    x: Any, /, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None
) -> Array:
    """Hold `x` between `min` and `max`, or `a_min` and `a_max`. NaN in any of the three wins.

    Floats keep their dtype, and integers promote with the bounds as in `maximum`.
    """
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise TypeError("a bound was given twice, as min and a_min or as max and a_max")
    return stored(comparison.clip(x, a_min if min is None else min, a_max if max is None else max), out)


absolute = arithmetic.abs
arccos = transcendental.acos
arccosh = transcendental.acosh
arcsin = transcendental.asin
arcsinh = transcendental.asinh
arctan = transcendental.atan
arctan2 = transcendental.atan2
arctanh = transcendental.atanh
around = round
conjugate = arithmetic.conj
invert = logic.bitwise_invert
left_shift = logic.bitwise_left_shift
mod = arithmetic.remainder
power = arithmetic.pow
right_shift = logic.bitwise_right_shift
transpose = manipulation.permute_dims
true_divide = arithmetic.divide
