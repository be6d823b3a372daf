"""`where` with exact derivatives.

MLX 0.32.5 multiplies a derivative by 0 for the operand that was not chosen, which turns an infinity into NaN.
"""

from collections.abc import Sequence
from typing import Final

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays, with_rules
from mlxidx._base import dtypes
from mlxidx._mlx.nesting import depth, primals
from mlxidx._mlx.traces import TRACES, is_within
from mlxidx._mlx.tracing import may_be_traced


def where_in_rules(mask: mx.array, x: mx.array, y: mx.array) -> mx.array:
    """`mx.where` for a function with rules of its own. An export leaves those out, so there this is a gather."""
    if not (TRACES and is_within("export") and primals()):
        return mx.where(mask, x, y)
    x, y, mask = mx.broadcast_arrays(x, y, mx.stop_gradient(mask))
    return mx.take_along_axis(mx.stack([y, x]), mask[None].astype(mx.int32), 0)[0]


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


def where(mask: mx.array, x: mx.array, y: mx.array) -> mx.array:
    """`mx.where` for a boolean mask, and `x` and `y` of one dtype."""
    if not (primals() and x.dtype in dtypes.INEXACT and may_be_traced(x, y)):
        return mx.where(mask, x, y)
    if TRACES and is_within("export"):
        return where_in_rules(mask, x, y)
    return _with_rules(*mx.broadcast_arrays(x, y, mx.stop_gradient(mask)))[0]
