"""Derivative and vmap rules for functions of stacks of matrices, where a batch is one more leading axis."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import mlx.core as mx

from mlxidx._autodiff import rules
from mlxidx._autodiff.rules import Arrays
from mlxidx._base.convert import cast
from mlxidx._mlx.nesting import mlx_vjp
from mlxidx._mlx.shapeless import unless_replayed
from mlxidx._mlx.streams import on_cpu


def _batch_in_front(axes: Sequence[int | None], stacks: Arrays) -> list[mx.array]:
    return [x[None] if axis is None else mx.moveaxis(x, axis, 0) for x, axis in zip(stacks, axes, strict=True)]


def vmappable(factor: Callable[[mx.array], Arrays]) -> Any:
    """Give `factor`, a function of one stack with several results, the vmap rule that MLX 0.32.5 lacks."""
    function: Any = mx.custom_function(lambda x: list(factor(x)))

    def batch(x: mx.array, axis: int) -> tuple[list[mx.array], list[int]]:
        results = on_cpu(lambda: function(*_batch_in_front([axis], [x])))
        return results, [0] * len(results)

    function.vmap(batch)
    return function


def factorization(
    factor: Callable[[mx.array], Arrays], tangents: Callable[..., Arrays]
) -> Callable[[mx.array], Arrays]:
    """`vmappable`, with derivatives. `tangents` takes the change of the stack, its `factors` and any `cotangents`."""
    function = vmappable(factor)

    def backward(x: mx.array, cotangents: Arrays, factors: Arrays) -> mx.array:
        linear = partial(tangents, factors=factors, cotangents=list(map(mx.stop_gradient, cotangents)))
        return mlx_vjp(lambda change: list(linear(change)), [mx.zeros_like(x)], list(cotangents))[1][0]

    def forward(x: mx.array, change: mx.array) -> Arrays:
        return list(tangents(cast(change, x.dtype), factors=function(x), cotangents=None))

    function.vjp(lambda *given: on_cpu(backward, *given))
    function.jvp(lambda *given: on_cpu(forward, *given))
    return unless_replayed(function, factor)


def differentiable(forward: rules.Function, jvp: rules.Jvp, vjp: rules.Vjp | None = None) -> rules.Function:
    """`forward`, a function of stacks of one rank, with this derivative and a vmap rule.

    Without a `vjp`, MLX transposes `jvp`, which is linear in the tangents.
    """

    def transpose(cotangent: mx.array, *primals: mx.array) -> Arrays:
        return mlx_vjp(lambda *tangents: jvp(tangents, *primals), list(map(mx.zeros_like, primals)), [cotangent])[1]

    def call(*stacks: mx.array) -> mx.array:
        return ruled(*stacks)[0]

    ruled: Callable[..., Arrays] = rules.with_rules(
        lambda *stacks: [forward(*stacks)],
        vjp or transpose,
        jvp,
        lambda axes, *stacks: (call(*_batch_in_front(axes, stacks)), 0),
    )
    return call


def differentiable_on_cpu(forward: rules.Function, jvp: rules.Jvp) -> rules.Function:
    """`differentiable` for a function built on LAPACK. MLX calls the rules later, with any stream current."""
    return differentiable(partial(on_cpu, forward), partial(on_cpu, jvp))
