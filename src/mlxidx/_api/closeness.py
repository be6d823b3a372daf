"""Whether arrays are equal, or nearly so."""

import operator
from typing import Any

import mlx.core as mx
import numpy as np

from mlxidx._api.value_checks import known
from mlxidx._base import dtypes, promotion
from mlxidx._base.convert import as_array, common
from mlxidx._boundary.markers import Operand
from mlxidx._boundary.public import complex128_by, public
from mlxidx._mlx.compiling import fused
from mlxidx._ops.elementwise.comparison import compare
from mlxidx._ops.elementwise.mixed import difference
from mlxidx._ops.reductions.moments import real_dtype
from mlxidx._ops.reductions.summation import truth


@fused
def _floats_close(a: mx.array, b: mx.array, rtol: mx.array, atol: mx.array, equal_nan: mx.array) -> mx.array:
    is_near = mx.logical_and(mx.abs(a - b) <= atol + rtol * mx.abs(b), b - b == 0)
    return mx.where(mx.logical_and(mx.isnan(a), mx.isnan(b)), equal_nan, mx.logical_or(is_near, a == b))


def _is_whole(x: Operand) -> bool:
    return x.dtype not in dtypes.INEXACT if isinstance(x, mx.array) else isinstance(x, int)


@public
def isclose(a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False) -> mx.array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`, or the two are the same infinity. Integers subtract exactly."""
    if _is_whole(a) and _is_whole(b):
        dtype = dtypes.default_float()
        size, relative, absolute = common(b, rtol, atol, dtype=dtype)
        distance = mx.abs(difference(as_array(a), as_array(b), dtype))
        return mx.logical_or(distance <= absolute + relative * mx.abs(size), distance == 0)
    x, y = common(a, b, dtype=promotion.floating(promotion.result_dtype(a, b)))
    return _floats_close(x, y, *common(rtol, atol, dtype=real_dtype(x.dtype)), mx.array(equal_nan))


def _verdict(flag: Any) -> Any:
    value = known(flag)  # Waits.
    return flag if value is None else value


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere. It waits; under `compile` and `vmap` it gives a 0-d array."""
    return _verdict(isclose(a, b, rtol, atol, equal_nan).all())


@public
@complex128_by(lambda *args: np.asarray(np.array_equal(*args)))
def _all_equal(a1: Operand, a2: Operand, equal_nan: bool) -> mx.array:
    shapes = {getattr(x, "shape", ()) for x in (a1, a2)}
    if len(shapes) > 1:
        return mx.array(False)
    same = compare(operator.eq, a1, a2)
    if equal_nan:
        same = mx.logical_or(same, ~mx.logical_or(compare(operator.eq, a1, a1), compare(operator.eq, a2, a2)))
    return truth(same, tuple(range(same.ndim)), False, every=True)


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether the shapes and all elements are equal. It waits; under `compile` and `vmap` it gives a 0-d array."""
    return _verdict(_all_equal(a1, a2, equal_nan))
