"""Derivatives for elementwise functions that move bits or choose between branches."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx

from mlxidx._autodiff.rules import as_tuple
from mlxidx._mlx.mapping import mapped_alike
from mlxidx._mlx.shapeless import unless_replayed
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.tracing import may_be_traced


def with_derivatives(function: Callable[..., mx.array], *slopes: Callable[..., Any]) -> Callable[..., mx.array]:
    """`function` of arrays of one dtype, differentiated by `slopes`: one function of all operands for each.

    MLX 0.32.5 cannot differentiate a view of bits, and lets NaN through from a branch that was not chosen.
    """

    def pull_back(cotangent: mx.array, *operands: mx.array) -> tuple[mx.array, ...]:
        # MLX's convention for complex numbers is the conjugate of the derivative.
        products = [cotangent * mx.conj(slope(*operands)) for slope in slopes]
        return tuple(p if x.dtype == mx.complex64 else mx.real(p) for p, x in zip(products, operands, strict=True))

    def push_forward(tangents: tuple[mx.array | None, ...], *operands: mx.array) -> mx.array:
        terms = [t * slope(*operands) for t, slope in zip(tangents, slopes, strict=True) if t is not None]
        return sum(terms[1:], terms[0])

    # vmap runs the function again, later, with any stream current.
    custom: Any = mx.custom_function(lambda *operands: with_cpu_fallback(function, *operands))
    custom.vjp(lambda operands, cotangent, _: with_cpu_fallback(pull_back, cotangent, *as_tuple(operands)))
    custom.jvp(lambda operands, tangents: with_cpu_fallback(push_forward, as_tuple(tangents), *as_tuple(operands)))
    chosen = unless_replayed(custom, function)
    return lambda *operands: chosen(*mx.broadcast_arrays(*mapped_alike(*operands)))


def flat_at_zero(function: Callable[[mx.array], mx.array], x: mx.array) -> mx.array:
    """`function(x)`, with the slope 0 where `x` is 0. So a norm has PyTorch's gradient at the origin, and not NaN."""
    if not may_be_traced(x):
        return function(x)
    return mx.where(x == 0, function(mx.zeros((), x.dtype)), function(mx.where(x == 0, 1, x)))
