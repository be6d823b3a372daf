"""What each public function does under `mx.compile(shapeless=True)`.

By default it is pinned to the sizes that it was traced with, which is always safe. The functions that are named here
work at any size: those of `_SIZE_FREE` as they are, and the others through a twin.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Final, ParamSpec, TypeVar

import mlx.core as mx

from mlxidx._array.families import is_alone
from mlxidx._base import dtypes
from mlxidx._base.axes import integers, is_several, many_axes, single_axis
from mlxidx._base.convert import as_array, common
from mlxidx._boundary.signatures import marker_of
from mlxidx._indexing import any_size as indexing
from mlxidx._indexing.key import integer_array
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.shapeless import arrays_in, detect, guarded, is_unguarded, reduced, require_replayable, spread
from mlxidx._mlx.streams import on_cpu, with_cpu_fallback
from mlxidx._ops.linalg import norms, products
from mlxidx._ops.reductions.moments import as_floating

P = ParamSpec("P")
R = TypeVar("R")

# No size that these read from nonempty arguments enters their graphs.
_NAMES: Final = """
    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift bitwise_or
    bitwise_right_shift bitwise_xor ceil clip conj cos cosh divide equal exp expm1 fabs floor floor_divide greater
    greater_equal hypot isfinite isinf isnan less less_equal log log10 log1p log2 logaddexp logical_and logical_not
    logical_or logical_xor maximum minimum multiply negative not_equal positive pow real reciprocal remainder rint round
    round_decimals rsqrt sign sin sinh sqrt square subtract tan tanh trunc where

    all_equal angle deg2rad exp2 finite float_power fmax fmin isclose isneginf isposinf rad2deg sinc

    all any argmax argmin count_nonzero cumulative_prod cumulative_sum max mean min mlx_scan prod std sum var variance

    append copy matrix_transpose moveaxis outer permute_dims promoted stack stop_gradient tril triu vecdot

    linalg.eigh linalg.eigvals linalg.eigvalsh linalg.outer linalg.vector_norm
"""
_SIZE_FREE: Final = frozenset(_NAMES.split())


def _like(value: Any) -> Callable[..., mx.array]:
    return lambda x, dtype: spread(as_array(value, dtype or x.dtype), x)


def _reshape(x: mx.array, shape: Any, copy: Any) -> mx.array | None:
    return mx.reshape(x, integers(shape)) if -1 in integers(shape) else None


def _concat(arrays: list[mx.array], axis: int | None) -> mx.array:
    return mx.concatenate(common(*arrays), axis)


def _argsort(x: mx.array, axis: int | None, descending: bool, kind: Any, stable: Any) -> mx.array | None:
    if x.dtype == mx.complex64:
        return None
    x, axis = (mx.flatten(x), 0) if axis is None else (x, axis)
    x = mx.stop_gradient(x)
    if x.dtype not in dtypes.REAL_FLOATING:
        return mx.argsort(mx.astype(~x if descending else x, mx.uint8 if x.dtype == mx.bool_ else x.dtype), axis)
    # A GPU's sort may tell the two zeros apart, and put NaN anywhere.
    order = mx.argsort(mx.where(mx.logical_or(x == 0, x != x), 0, -x if descending else x), axis)
    is_nan = mx.astype(mx.take_along_axis(x != x, order, axis), mx.uint8)
    return mx.take_along_axis(order, mx.argsort(is_nan, axis), axis)


def _sort(x: mx.array, axis: int | None, descending: bool, kind: Any, stable: Any) -> mx.array | None:
    order = _argsort(x, axis, descending, kind, stable)
    return None if order is None else mx.take_along_axis(x, order, axis)


def _searchsorted(x1: mx.array, x2: Any, side: Any) -> mx.array | None:
    is_plain = isinstance(x2, mx.array) and x1.dtype == x2.dtype and x1.dtype not in (mx.bool_, mx.complex64)
    # Only the CPU puts NaN last.
    return on_cpu(lambda: mx.searchsorted(mx.stop_gradient(x1), mx.stop_gradient(x2), side=side)) if is_plain else None


def _take(x: mx.array, indices: Any, axis: int | None, mode: str, fill_value: Any) -> mx.array:
    x, axis = (mx.flatten(x), 0) if axis is None or not x.ndim else (x, single_axis(axis, x.ndim))
    return indexing.take(x, {axis: integer_array(indices)}, axis, mode, fill_value)


def _take_along_axis(x: mx.array, indices: Any, axis: int | None, mode: str, fill_value: Any) -> mx.array:
    x, axis = (mx.flatten(x), 0) if axis is None else (x, single_axis(axis, x.ndim))
    return indexing.take_along_axis(x, integer_array(indices), axis, mode, fill_value)


def _put_along_axis(x: mx.array, indices: Any, values: Any, axis: int | None, mode: str) -> mx.array | None:
    if axis is None:
        return None
    index, written = integer_array(indices), as_array(values, x.dtype)
    return indexing.put_along_axis(x, index, written, single_axis(axis, x.ndim), mode)


def _logsumexp(x: mx.array, axis: Any, keepdims: bool) -> mx.array:
    axes = many_axes(axis, x.ndim)
    return mx.squeeze(reduced(mx.logsumexp, as_floating(x), axes, True, -mx.inf), () if keepdims else axes)


def _matmul(x1: mx.array, x2: mx.array) -> mx.array | None:
    a, b = common(x1, x2)
    return products.matmul_any_size(a, b) if a.dtype in dtypes.INEXACT else None


def _tensordot(x1: mx.array, x2: mx.array, axes: Any) -> mx.array | None:
    first, second = axes if is_several(axes) else (range(-axes, 0), range(axes))
    a, b = common(x1, x2)
    first, second = many_axes(first, a.ndim), many_axes(second, b.ndim)
    rows, columns = ([axis for axis in range(x.ndim) if axis not in axes] for x, axes in ((a, first), (b, second)))
    if not first or len(columns) > 1:  # Axes that were merged could not be parted again.
        return None
    left = mx.flatten(mx.transpose(a, [*rows, *first]), len(rows))
    return _matmul(left, mx.flatten(mx.transpose(b, [*second, *columns]), 0, len(second) - 1))


def _product(a: Any, b: Any, axis: int) -> mx.array | None:
    """The last axis of `a` contracted with `axis` of `b`, or with its only one."""
    if not all(isinstance(x, mx.array) and x.ndim for x in (a, b)):
        return None
    return _tensordot(a, b, ([-1], [max(axis, -b.ndim)]))


def _matrix_norm(x: mx.array, keepdims: bool, ord: Any) -> mx.array | None:
    if ord in (2, -2, "nuc"):
        return None
    return mx.expand_dims(norms.matrix_norm(as_floating(x), ord or "fro"), (-2, -1) if keepdims else ())


def _matrix_power(x: mx.array, n: int) -> mx.array | None:
    return products.matrix_power(x, n, products.matmul_any_size) if n > 0 and x.dtype in dtypes.INEXACT else None


# A twin names the arguments that it serves, and may return None. Any other argument must have its default.
_TWINS: Final[dict[str, Callable[..., Any]]] = {
    "argpartition": lambda x, kth, axis, descending: _argsort(x, axis, descending, None, None),
    "argsort": _argsort,
    "concat": _concat,
    "dot": lambda a, b: _product(a, b, -2),
    "empty_like": _like(0),
    "expand_dims": lambda x, axis: mx.expand_dims(x, integers(axis)),
    "full_like": lambda x, fill_value, dtype: _like(fill_value)(x, dtype),
    "imag": lambda x: mx.imag(x),
    "inner": lambda a, b: _product(a, b, -1),
    "linalg.matrix_norm": _matrix_norm,
    "linalg.matrix_power": _matrix_power,
    "logsumexp": _logsumexp,
    "matmul": _matmul,
    "ones_like": _like(1),
    "partition": lambda x, kth, axis, descending: _sort(x, axis, descending, None, None),
    "put_along_axis": _put_along_axis,
    "reshape": _reshape,
    "searchsorted": _searchsorted,
    "sort": _sort,
    "squeeze": lambda x, axis: None if axis is None else mx.squeeze(x, integers(axis)),
    "take": _take,
    "take_along_axis": _take_along_axis,
    "tensordot": _tensordot,
    "zeros_like": _like(0),
}


def _twin(name: str, call: inspect.BoundArguments) -> Callable[[], Any] | None:
    if (twin := _TWINS.get(name)) is None:
        return None
    served = inspect.signature(twin).parameters
    if any(key not in served and x is not call.signature.parameters[key].default for key, x in call.arguments.items()):
        return None
    arguments = {key: call.arguments[key] for key in served}
    plain = {key: unwrap(x) if isinstance(x, mx.array) else x for key, x in arguments.items()}
    return lambda: twin(**plain)


def run_shapeless(function: Callable[..., Any], call: inspect.BoundArguments, present: Callable[[Any], Any]) -> Any:
    """The `call` of the body of a public function, with its arguments read and `present` applied to its result."""

    def run() -> Any:
        return present(with_cpu_fallback(function, *call.args, **call.kwargs))

    call.apply_defaults()
    extension = function.__module__.split(".")[1]
    name = (f"{extension}." if extension in ("linalg", "fft") else "") + function.__name__.lstrip("_")
    operands = list(arrays_in(list(call.arguments.values())))
    if name in _SIZE_FREE and all(x.size for x in operands):
        result = run()
        if any(x.dtype == mx.complex64 for x in operands):  # These are ordered by their bits.
            require_replayable(name, list(arrays_in(result)))
        return result
    markers = {key: marker_of(function, parameter) for key, parameter in call.signature.parameters.items()}
    targets = [call.arguments[key] for key, marker in markers.items() if marker and marker.writes]
    # A twin cannot bring the other views of a target up to date.
    return guarded(name, run, operands, _twin(name, call) if all(map(is_alone, targets)) else None, targets)


def reads_sizes(function: Callable[P, R]) -> Callable[P, R]:
    """Pin a function that is not `@public` but made of such calls, if it builds on the sizes of its arguments."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if detect() and is_unguarded():
            return guarded(function.__name__, lambda: function(*args, **kwargs), [args, list(kwargs.values())])
        return function(*args, **kwargs)

    return call
