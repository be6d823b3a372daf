"""`where`, `maximum` and `minimum` with exact derivatives.

MLX 0.32.5 multiplies a derivative by 0 for the operand that was not chosen, which turns an infinity into NaN.
"""

from collections.abc import Sequence
from typing import Final

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays, with_rules
from mlxidx._base import dtypes
from mlxidx._mlx.nesting import depth, primals
from mlxidx._mlx.shapeless import is_shapeless, spread
from mlxidx._mlx.traces import TRACES, is_within
from mlxidx._mlx.tracing import may_be_traced


def _without_rules(mask: mx.array, x: mx.array, y: mx.array) -> mx.array:
    """`x` is written over `y`, or beside it. MLX can export these steps, and replay their gradients at any size."""
    x, y, mask = (mx.expand_dims(a, 0) for a in mx.broadcast_arrays(x, y, mx.stop_gradient(mask)))
    rows = mx.logical_not(mx.stop_gradient(mask)).astype(mx.int32)
    stream = mx.cpu if x.itemsize == 8 else None  # A GPU cannot scatter those.
    both = mx.put_along_axis(spread(y, mx.zeros((2, *[1] * (y.ndim - 1)), mx.bool_)), rows, x, 0, stream=stream)
    return mx.squeeze(mx.take_along_axis(both, rows * 0, 0, stream=stream), 0)


def where_in_rules(mask: mx.array, x: mx.array, y: mx.array) -> mx.array:
    """`mx.where` for a function with rules of its own, which an export leaves out."""
    return (_without_rules if TRACES and is_within("export") and primals() else mx.where)(mask, x, y)


def _chosen(mask: mx.array, x: mx.array, y: mx.array) -> mx.array:
    return (where if depth() > 1 else mx.where)(mask, x, y)


def _vjp(cotangent: mx.array, _x: mx.array, _y: mx.array, mask: mx.array) -> Arrays:
    zero = mx.zeros((), cotangent.dtype)
    return [_chosen(mask, cotangent, zero), _chosen(mask, zero, cotangent)]


def _vmap(axes: Sequence[int | None], *arrays: mx.array) -> tuple[mx.array, int]:
    x, y, mask = (a[None] if axis is None else mx.moveaxis(a, axis, 0) for a, axis in zip(arrays, axes, strict=True))
    return _chosen(mask, x, y), 0


_with_rules: Final = with_rules(
    lambda x, y, mask: [mx.where(mask, x, y)],
    _vjp,
    lambda tangents, _x, _y, mask: _chosen(mask, *tangents[:2]),
    _vmap,
    probes=False,
)


def _may_need_rules(x: mx.array, y: mx.array) -> bool:
    return x.dtype in dtypes.INEXACT and may_be_traced(x, y)


def where(mask: mx.array, x: mx.array, y: mx.array) -> mx.array:
    """`mx.where` for a boolean mask, and `x` and `y` of one dtype."""
    if not (primals() and _may_need_rules(x, y)):
        return mx.where(mask, x, y)
    if is_shapeless() or (TRACES and is_within("export")):
        return _without_rules(mask, x, y)
    return _with_rules(*mx.broadcast_arrays(x, y, mx.stop_gradient(mask)))[0]


def maximum(x: mx.array, y: mx.array) -> mx.array:
    """`mx.maximum` for real arrays of one dtype. As there, `y` has the derivative of a tie."""
    if not (primals() and _may_need_rules(x, y)):
        return mx.maximum(x, y)
    return where(mx.logical_or(mx.greater(x, y), mx.isnan(x)), x, y)


def minimum(x: mx.array, y: mx.array) -> mx.array:
    """The same for `mx.minimum`."""
    if not (primals() and _may_need_rules(x, y)):
        return mx.minimum(x, y)
    return where(mx.logical_or(mx.less(x, y), mx.isnan(x)), x, y)
