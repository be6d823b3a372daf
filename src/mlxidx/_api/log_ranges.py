"""Values that are evenly spaced on a logarithmic scale. Like `linspace`, they are computed in double precision."""

from typing import Any

import mlx.core as mx

from mlxidx._api import manipulation
from mlxidx._api.creation import linspace
from mlxidx._api.data_types import result_type
from mlxidx._api.elementwise.arithmetic import pow, sign
from mlxidx._api.elementwise.transcendental import log10
from mlxidx._api.interchange import asarray
from mlxidx._api.value_checks import refuse_any
from mlxidx._array.array import Array
from mlxidx._base import dtypes, promotion
from mlxidx._base.dtypes import DType


def _doubled(*operands: Any) -> tuple[DType, tuple[Array, ...]]:
    """The natural dtype of the result, and the operands in double precision with one shape."""
    natural = result_type(*(x if isinstance(x, (int, float, complex)) else asarray(x) for x in operands), 0.0)
    double = dtypes.complex128 if natural in dtypes.COMPLEX else mx.float64
    return natural, manipulation.broadcast_arrays(*(asarray(x, dtype=double) for x in operands))


def _finished(values: Array, dtype: Any, axis: int) -> Array:
    result = asarray(values, dtype=dtype)
    return manipulation.moveaxis(result, 0, axis) if axis else result


def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None, axis: int = 0
) -> Array:
    """`base ** linspace(start, stop, num)`."""
    natural, (first, last, bases) = _doubled(start, stop, base)
    values = pow(bases, linspace(first, last, num, endpoint=endpoint))
    return _finished(values, natural if dtype is None else dtype, axis)


def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> Array:
    """A geometric progression from `start` to `stop`, which are kept exactly. It waits for them, to refuse 0."""
    # Between ends of opposite signs there is a progression only among complex numbers.
    kind = 0j if dtype is not None and dtypes.as_dtype(dtype) in dtypes.COMPLEX else 0.0
    natural, (first, last, _) = _doubled(start, stop, kind)
    refuse_any((first == 0) | (last == 0), ValueError("a geometric progression cannot include zero"))  # Waits.
    turn = sign(first)
    values = turn * pow(10.0, linspace(log10(first / turn), log10(last / turn), num, endpoint=endpoint))
    values[:1] = first
    if endpoint and num > 1:
        values[-1] = last
    return _finished(values, promotion.promote(natural, dtypes.default_float()) if dtype is None else dtype, axis)
