"""A way past `@public` for the calls that MLX already answers as the standard does."""

from collections.abc import Callable, Set
from functools import partial, wraps
from threading import get_ident
from typing import Any, Final

import mlx.core as mx

from mlxidx._api.elementwise.ufunc_options import Binary, Unary, with_options
from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.convert import scalar
from mlxidx._base.dtypes import DType
from mlxidx._base.linear_forms import note_arithmetic
from mlxidx._base.promotion import with_scalar
from mlxidx._indexing.facts import TABLE
from mlxidx._indexing.intervals import Rule, noted
from mlxidx._mlx import streams
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.memory import MAX_BYTES
from mlxidx._mlx.threads import MAIN_THREAD
from mlxidx._mlx.traces import TRACES

# Each dtype, with each type of Python number that leaves it as it is.
_ABSORBS: Final = frozenset(
    (code(dtype), kind) for dtype in dtypes.ALL for kind in (int, float) if with_scalar(dtype, kind()) == dtype
)


def _unary_call(
    native: Callable[..., mx.array], served: Set[int], general: Callable[..., Any], full: Callable[..., Any]
) -> Callable[..., Any]:
    def call(x: Any, /, out: Any = None, **options: Any) -> Any:
        if out is not None or options:
            return full(x, out, **options)
        if type(x) is Array and code(x.dtype) in served and get_ident() == MAIN_THREAD and not TRACES:
            result: Any = native(x)
            result.__class__ = Array
            return result
        return general(x)

    return call


def _binary_call(
    rule: Rule | None,
    native: Callable[..., mx.array],
    served: Set[int],
    general: Callable[..., Any],
    full: Callable[..., Any],
) -> Callable[..., Any]:
    absorbs = {(key, kind) for key, kind in _ABSORBS if key in served}

    def call(x1: Any, x2: Any, /, out: Any = None, **options: Any) -> Any:
        if out is not None or options:
            return full(x1, x2, out, **options)
        if TRACES:
            return note_arithmetic(general.__name__, x1, x2, general(x1, x2))
        if get_ident() != MAIN_THREAD:
            return general(x1, x2)
        result: Any = None
        try:
            if type(x1) is Array:
                key = code(dtype := x1.dtype)
                if type(x2) is Array:
                    if code(x2.dtype) == key and key in served:
                        result = native(x1, x2)
                elif (key, type(x2)) in absorbs:
                    result = native(x1, scalar(x2, dtype))
            elif type(x2) is Array and (code(dtype := x2.dtype), type(x1)) in absorbs:
                result = native(scalar(x1, dtype), x2)
        except OverflowError:
            pass  # A comparison takes an integer of any size.
        if result is None or result.nbytes > MAX_BYTES:
            return general(x1, x2)
        if rule and TABLE and (id(x1) in TABLE or id(x2) in TABLE):
            noted(result, rule, x1, x2)
        result.__class__ = Array
        return result

    return call


def _decorator(make: Callable[..., Any], native: Callable[..., mx.array], served: Set[DType]) -> Callable[..., Any]:
    def decorate(general: Callable[..., Array]) -> Callable[..., Any]:
        full = with_options(general)
        return wraps(full)(make(native, dtypes.codes(served) - streams.CPU_ONLY, general, full))

    return decorate


def unary(native: Callable[..., mx.array], served: Set[DType]) -> Callable[[Callable[[Any], Array]], Unary]:
    """In place of `@with_options`: for the dtypes `served`, this function of one array is `native`."""
    return _decorator(_unary_call, native, served)


def binary(
    native: Callable[..., mx.array], served: Set[DType], rule: Rule | None = None
) -> Callable[[Callable[[Any, Any], Array]], Binary]:
    """In place of `@with_options`: for the dtypes `served`, this function of two is `native`, with this `rule`."""
    return _decorator(partial(_binary_call, rule), native, served)
