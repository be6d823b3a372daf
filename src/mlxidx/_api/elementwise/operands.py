"""The dtype in which an elementwise function works, and the dtypes that it refuses."""

from collections.abc import Callable, Set
from typing import Any, Final

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base import dtypes, promotion
from mlxidx._base.convert import common, from_numpy, to_numpy
from mlxidx._base.dtypes import DType
from mlxidx._boundary.markers import Operand
from mlxidx._mlx.streams import on_cpu
from mlxidx._ops.elementwise.complex_parts import Formula

BOOL: Final = frozenset[DType]({mx.bool_})
WHOLE: Final = dtypes.INTEGRAL | BOOL
REAL: Final = dtypes.ALL - dtypes.COMPLEX


def require(name: str, dtype: DType, allowed: Set[DType]) -> DType:
    """`dtype`, if the function `name` is defined for it."""
    if dtype not in allowed:
        names = ", ".join(sorted(map(dtypes.name_of, allowed)))
        raise TypeError(f"{name} is not defined for dtype {dtypes.name_of(dtype)}; it takes {names}")
    return dtype


def promoted(name: str, allowed: Set[DType], *operands: Operand) -> list[mx.array]:
    """The operands in their common dtype, which must be `allowed`."""
    return common(*operands, dtype=require(name, promotion.result_dtype(*operands), allowed))


def numbers(name: str, allowed: Set[DType], *operands: Operand) -> list[mx.array]:
    """The same, but bools count as int8, as in NumPy."""
    dtype = require(name, promotion.result_dtype(*operands), allowed)
    return common(*operands, dtype=mx.int8 if dtype in BOOL else dtype)


def floats(name: str, allowed: Set[DType], *operands: Operand) -> list[mx.array]:
    """The same, but integers and bools take the default float dtype."""
    return common(*operands, dtype=promotion.floating(require(name, promotion.result_dtype(*operands), allowed)))


def by_parts(formula: Formula) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """The code for complex128 where NumPy's function is inaccurate or misses a special case of the standard."""

    def counterpart(z: NDArray[Any]) -> NDArray[Any]:
        result = np.empty(z.shape, np.complex128)
        result.real, result.imag = map(to_numpy, on_cpu(formula, from_numpy(z.real), from_numpy(z.imag)))  # Waits.
        return result

    return counterpart


def as_arrays(*operands: Operand) -> list[mx.array]:
    """The operands in one dtype, where NumPy makes a Python number an array first.

    Unless float64 is the default dtype, that only widens small integers.
    """
    dtype = promotion.result_dtype(*operands)
    if promotion.follows_numpy():
        dtype = promotion.result_dtype(*(x if isinstance(x, mx.array) else promotion.scalar_dtype(x) for x in operands))
    elif dtype in dtypes.INTEGRAL and dtype != mx.uint64 and int in map(type, operands):
        dtype = mx.int64
    return common(*operands, dtype=dtype)
