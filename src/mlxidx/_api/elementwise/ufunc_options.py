"""NumPy's `out`, `where`, `dtype` and `casting`, for every elementwise function."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, Final, Literal, Protocol, TypeAlias, get_args, overload

import mlx.core as mx
import numpy as np

from mlxidx._api import manipulation, searching
from mlxidx._api.data_types import result_type
from mlxidx._api.interchange import asarray
from mlxidx._api.options import require_cast, stored
from mlxidx._array.array import Array
from mlxidx._array.complex128 import Complex128Array
from mlxidx._base import dtypes
from mlxidx._base.dtypes import DType
from mlxidx._mlx.streams import LOCK

Casting: TypeAlias = Literal["safe", "same_kind", "unsafe"]


class Unary(Protocol):
    """An elementwise function of one operand."""

    def __call__(
        self, x: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None, casting: Casting = "same_kind"
    ) -> Array: ...


class Binary(Protocol):
    """An elementwise function of two operands."""

    __name__: str

    def __call__(
        self, x1: Any, x2: Any, /, out: Any = None, *, where: Any = True, dtype: Any = None,
        casting: Casting = "same_kind",
    ) -> Array: ...  # fmt: skip


_OPTIONS: Final = list(inspect.signature(Unary.__call__).parameters.values())[2:]


def _mask(where: Any) -> Array:
    mask = asarray(where, dtype=None if getattr(where, "ndim", 0) else mx.bool_)
    if mask.dtype != mx.bool_:
        raise TypeError(f"where must have dtype bool, not {dtypes.name_of(mask.dtype)}")
    return mask


def read_out(out: Any) -> Any:
    """The array of an `out` argument, which may come in a tuple, or None."""
    out = out[0] if type(out) is tuple and len(out) == 1 else out
    if not (out is None or isinstance(out, (mx.array, Complex128Array, np.ndarray))):
        raise TypeError(f"out must be an array, not {out!r:.80}")
    return out


def write_out(result: Array, out: Any, where: Any, casting: Casting) -> Array:
    """`out`, with `result` broadcast to it wherever `where` is true."""
    dtype = dtypes.as_dtype(out.dtype)
    require_cast(result.dtype, dtype, casting)
    values = asarray(result, dtype=dtype)
    if values.shape != out.shape and manipulation.broadcast_shapes(values.shape, out.shape) == out.shape:
        values = manipulation.broadcast_to(values, out.shape)
    with LOCK:  # Or the write would undo one that another thread made after the read.
        return stored(values if where is True else searching.where(_mask(where), values, out), out)


def _in_dtype(operands: Sequence[Any], dtype: DType, casting: Casting) -> list[Array]:
    for x in operands:
        require_cast(result_type(dtype, x) if type(x) in (int, float, complex) else asarray(x).dtype, dtype, casting)
    return [asarray(x, dtype=dtype) for x in operands]


def _call(
    function: Callable[..., Array], operands: Sequence[Any], /, out: Any = None, *, where: Any = True,
    dtype: Any = None, casting: Casting = "same_kind", **unknown: Any,
) -> Array:  # fmt: skip
    if unknown:
        raise TypeError(f"{function.__name__}() got an unexpected keyword argument {min(unknown)!r}")
    if casting not in get_args(Casting):
        raise ValueError(f'casting must be "safe", "same_kind" or "unsafe", not {casting!r}')
    out = read_out(out)
    wanted = None if dtype is None else dtypes.as_dtype(dtype)
    if wanted is not None and wanted != mx.bool_:  # A comparison gives bool from operands of any dtype.
        operands = _in_dtype(operands, wanted, casting)
    if where is not True:
        # What is left out must neither raise, as a negative exponent does, nor bring NaN into a gradient.
        where = _mask(where)
        operands = [searching.where(where, x, True) if isinstance(x, mx.array) else x for x in operands]
    compute = partial(function, *operands)
    # A quotient of integers that is to be stored in float64 must not pass through float32.
    is_double = out is not None and dtypes.as_dtype(out.dtype) in (mx.float64, dtypes.complex128)
    result = dtypes.with_float64_default(compute) if is_double else compute()
    if wanted is not None and result.dtype != wanted:
        name = function.__name__.lstrip("_")
        raise TypeError(f"{name} cannot give dtype={dtypes.name_of(wanted)} for these operands")
    if out is not None:
        return write_out(result, out, where, casting)
    return result if where is True else searching.where(where, result, False)


@overload
def with_options(function: Callable[[Any], Array]) -> Unary: ...
@overload
def with_options(function: Callable[[Any, Any], Array]) -> Binary: ...
def with_options(function: Callable[..., Array]) -> Any:
    """Above `@public`: let an elementwise function take the options. Without `out`, what `where` leaves out is 0."""
    signature = inspect.signature(function)
    count = len(signature.parameters)

    @wraps(function)
    def call(*args: Any, **options: Any) -> Array:
        if len(args) == count and not options:
            return function(*args)
        if len(args) > count + 1:
            raise TypeError(f"{function.__name__}() takes {count} operands and out by position, not {len(args)}")
        return _call(function, args[:count], *args[count:], **options)

    call.__dict__["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *_OPTIONS])
    return call
