"""A way past `@public` for the calls that MLX already answers as the standard does."""

from collections.abc import Callable, Set
from functools import cache, lru_cache, partial, wraps
from threading import get_ident
from typing import Any, Final

import mlx.core as mx

from mlxidx._api.elementwise.ufunc_options import Binary, Unary, with_options
from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.convert import scalar
from mlxidx._base.dtypes import DType
from mlxidx._base.linear_forms import note_arithmetic
from mlxidx._base.promotion import follows_numpy, may_round_integers, promote, with_scalar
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

_DTYPES: Final = {code(dtype): dtype for dtype in dtypes.ALL}


@lru_cache(maxsize=256)
def _constant(value: float, key: int) -> mx.array:
    """Not for zeros, since -0.0 and 0.0 are one key."""
    return scalar(value, _DTYPES[key])


@cache
def _common_dtype(first: int, second: int, is_comparison: bool, as_numpy: bool) -> Any:
    """The promoted dtype under the setting `as_numpy`, or None if converting to it is not all there is to do."""
    a, b = _DTYPES[first], _DTYPES[second]
    is_refused = may_round_integers(a, b) and (is_comparison or {a, b} <= dtypes.INTEGRAL)
    rounds_twice = not is_refused and promote(a, b) == mx.bfloat16 and max(a.size, b.size) > 2  # See `cast`.
    return None if is_refused or rounds_twice or promote(a, b) == dtypes.complex128 else promote(a, b)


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
    is_comparison: bool,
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
                    if (other := code(x2.dtype)) == key:
                        result = native(x1, x2) if key in served else None
                    elif (both := _common_dtype(key, other, is_comparison, follows_numpy())) and code(both) in served:
                        result = native(mx.astype(x1, both), mx.astype(x2, both))
                elif (key, type(x2)) in absorbs:
                    result = native(x1, _constant(x2, key) if x2 else scalar(x2, dtype))
            elif type(x2) is Array and (key := code(dtype := x2.dtype), type(x1)) in absorbs:
                result = native(_constant(x1, key) if x1 else scalar(x1, dtype), x2)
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
    native: Callable[..., mx.array], served: Set[DType], rule: Rule | None = None, is_comparison: bool = False
) -> Callable[[Callable[[Any, Any], Array]], Binary]:
    """In place of `@with_options`: for the dtypes `served`, this function of two is `native`, with this `rule`."""
    return _decorator(partial(_binary_call, rule, is_comparison), native, served)
