"""Result dtypes: the standard's rules, and where it has none, NumPy's without their float64.

With float64 as the default dtype they are NumPy's throughout.
"""

from functools import reduce
from typing import Final, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.dtypes import DType
from mlxidx._mlx.dtype_patch import code

Scalar: TypeAlias = bool | int | float | complex


class SizedInt(int):
    """A NumPy integer scalar. It serves as a Python number, but promotes as an array of its dtype."""

    dtype: DType


def follows_numpy() -> bool:
    """Whether the program has asked for float64, and so for NumPy's promotion."""
    return dtypes.default_float().size == 8


def _by_numpy(a: DType, b: DType) -> DType:
    if mx.bfloat16 not in (a, b):
        return dtypes.as_dtype(np.promote_types(dtypes.TO_NUMPY[a], dtypes.TO_NUMPY[b]))
    other = b if a == mx.bfloat16 else a
    return mx.bfloat16 if other == mx.bfloat16 or other.size == 1 else _by_numpy(mx.float32, other)


def _without_float64(a: DType, b: DType) -> DType | None:
    if (a in dtypes.INEXACT) != (b in dtypes.INEXACT):
        return a if a in dtypes.INEXACT else b
    promoted = _by_numpy(a, b)
    return None if a in dtypes.INTEGRAL and promoted not in dtypes.INTEGRAL else promoted


_BY_NUMPY: Final = {(code(a), code(b)): _by_numpy(a, b) for a in dtypes.ALL for b in dtypes.ALL}
_WITHOUT_FLOAT64: Final = {(code(a), code(b)): _without_float64(a, b) for a in dtypes.ALL for b in dtypes.ALL}


def promote_as_numpy(a: DType, b: DType) -> DType:
    """The dtype that NumPy gives an operation on arrays of dtypes `a` and `b`, whatever the default dtype."""
    return _BY_NUMPY[code(a), code(b)]


def _promoted(a: DType, b: DType) -> DType | None:
    return (_BY_NUMPY if follows_numpy() else _WITHOUT_FLOAT64)[code(a), code(b)]


def promote(a: DType, b: DType) -> DType:
    """The dtype of an operation on arrays of dtypes `a` and `b`. uint64 and a signed dtype have none."""
    promoted = _promoted(a, b)
    if promoted is None:
        raise TypeError(
            f"no integer dtype holds both {dtypes.name_of(a)} and {dtypes.name_of(b)}; convert one side with astype"
        )
    return promoted


def may_round_integers(a: DType, b: DType) -> bool:
    """Whether promotion could merge two integers of dtype `a` or `b`, or is refused because it would."""
    if a in dtypes.INTEGRAL and b in dtypes.INTEGRAL:
        return promote_as_numpy(a, b) not in dtypes.INTEGRAL
    return promote(a, b) not in (promote_as_numpy(a, b), mx.complex64)


def scalar_dtype(value: Scalar) -> DType:
    """The dtype of a Python scalar on its own."""
    if isinstance(value, bool):
        return mx.bool_
    if isinstance(value, SizedInt):
        return value.dtype
    if isinstance(value, int):
        return mx.uint64 if value >= 2**63 else mx.int64
    return dtypes.default_float() if isinstance(value, float) else dtypes.default_complex()


def with_scalar(dtype: DType, value: Scalar) -> DType:
    """The dtype of an operation on an array and a Python scalar, which only matters by its kind."""
    if isinstance(value, SizedInt):
        # Unlike an array, a scalar can be checked against the range of the array's 64-bit dtype.
        return _promoted(dtype, value.dtype) or (mx.uint64 if dtype == mx.uint64 else mx.int64)
    if isinstance(value, bool) or dtype in dtypes.COMPLEX:
        return dtype
    if isinstance(value, int):
        return scalar_dtype(value) if dtype == mx.bool_ else dtype
    if dtype not in dtypes.REAL_FLOATING:
        return scalar_dtype(value)
    return dtype if isinstance(value, float) else promote(dtype, mx.complex64)


def result_dtype(*operands: mx.array | DType | Scalar) -> DType:
    """The common dtype of arrays, dtypes and Python scalars."""
    scalars: list[Scalar] = []
    strong: list[DType] = []
    for operand in operands:
        if isinstance(operand, (int, float, complex)):
            scalars.append(operand)
        else:
            strong.append(operand.dtype if isinstance(operand, mx.array) else operand)
    # Floats first, so that int8, uint8 and float16 give float16 in any order, as in NumPy.
    strong.sort(key=lambda dtype: dtype not in dtypes.INEXACT)
    scalars.sort(key=lambda value: not isinstance(value, SizedInt))
    weakest: DType = mx.bool_
    return reduce(with_scalar, scalars, reduce(promote, strong, weakest))


def floating(dtype: DType) -> DType:
    """`dtype` if it is a float or complex dtype, else the default float dtype."""
    return dtype if dtype in dtypes.INEXACT else dtypes.default_float()


def accumulating(dtype: DType) -> DType:
    """`floating`, but at least float32, which is fine enough to sum and count in."""
    return promote(floating(dtype), mx.float32)


def require_same_kind(source: DType, target: DType) -> None:
    """Refuse a result that an update of a `target` array could only store by changing its kind."""
    if source != target and not np.can_cast(dtypes.TO_NUMPY[source], dtypes.TO_NUMPY[target], "same_kind"):
        raise TypeError(
            f"cannot store a result of dtype {dtypes.name_of(source)} in an array of dtype "
            f"{dtypes.name_of(target)}; convert one side with astype"
        )
