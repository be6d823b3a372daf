"""Derivative and vmap rules for functions that MLX cannot see into."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._base.convert import cast
from mlxidx._base.device import routed
from mlxidx._base.tracing import may_be_traced, may_compile

Arrays: TypeAlias = Sequence[mx.array]
Function: TypeAlias = Callable[..., mx.array]
# (cotangent, *primals) -> the gradients of the leading primals; the others get zeros.
Vjp: TypeAlias = Callable[..., Arrays]
# (tangents, *primals) -> the result's tangent. A primal without a tangent is given zeros.
Jvp: TypeAlias = Callable[..., mx.array]
# (axes, *primals) -> the result and its batch axis.
Vmap: TypeAlias = Callable[..., tuple[mx.array, int]]


def as_tuple(value: Any) -> tuple[Any, ...]:
    """The primals, tangents or axes that a rule is given. `mx.custom_function` unwraps a lone one."""
    return value if isinstance(value, tuple) else (value,)


def with_rules(
    forward: Callable[..., Arrays], vjp: Vjp, jvp: Jvp, vmap: Vmap, *, has_alarm: bool = False
) -> Callable[..., Arrays]:
    """`forward` with these rules. It returns a result, and with `has_alarm` an alarm, which has none."""

    # MLX passes on tangents of any dtype, and the kernels take all their operands to have one item size.
    def backward(primals: Arrays, cotangent: mx.array, result: mx.array) -> Arrays:
        gradients = vjp(cast(cotangent, result.dtype), *primals)
        return (*gradients, *map(mx.zeros_like, primals[len(gradients) :]))

    def tangent(primals: Arrays, tangents: Sequence[mx.array | None]) -> mx.array:
        pairs = zip(primals, tangents, strict=True)
        return jvp([mx.zeros_like(p) if t is None else cast(t, p.dtype) for p, t in pairs], *primals)

    def silent() -> list[mx.array]:
        return [mx.zeros((1,), mx.uint32)] if has_alarm else []

    def batch(primals: Any, axes: Any) -> tuple[list[mx.array], list[int | None]]:
        result, axis = routed(partial(vmap, as_tuple(axes)), *as_tuple(primals))
        return [result, *silent()], [axis, None][: 1 + has_alarm]

    # MLX calls the rules later, from its own stream, so each chooses a stream anew.
    function: Any = mx.custom_function(lambda *arrays: list(forward(*arrays))[: 1 + has_alarm])
    function.vjp(lambda primals, cotangents, results: routed(backward, as_tuple(primals), cotangents[0], results[0]))
    function.jvp(lambda primals, tangents: [routed(tangent, as_tuple(primals), as_tuple(tangents)), *silent()])
    function.vmap(batch)
    # A custom function keeps its inputs alive, which would stop MLX from updating one in place.
    return lambda *arrays: (function if may_be_traced(*arrays) else forward)(*arrays)


@lru_cache(maxsize=512)
def _recorded(function: Callable[..., Arrays], *shapes: Shape) -> Callable[..., Arrays]:
    # One compiled function for each set of shapes, since MLX's own cache of shapes only grows.
    return mx.compile(lambda *arrays: function(*arrays))


def replayed(function: Callable[..., Arrays], *arrays: mx.array) -> Arrays:
    """`function(*arrays)`, from a recording if these shapes have come before. Planning launches costs more.

    `function` must not wait, nor compute elementwise with a size, which MLX would compile into a kernel.
    """
    return (_recorded(function, *[x.shape for x in arrays]) if may_compile() else function)(*arrays)


def derivatives_of(reference: Function, inputs: int) -> tuple[Vjp, Jvp]:
    """The rules of a differentiable function, with respect to its first `inputs` arguments."""

    def partly(primals: Arrays) -> Function:
        constants = [mx.stop_gradient(primal) for primal in primals[inputs:]]
        return lambda *leading: reference(*leading, *constants)

    def vjp(cotangent: mx.array, *primals: mx.array) -> Arrays:
        return mx.vjp(partly(primals), list(primals[:inputs]), [cotangent])[1]

    def jvp(tangents: Arrays, *primals: mx.array) -> mx.array:
        return mx.jvp(partly(primals), list(primals[:inputs]), list(tangents[:inputs]))[1][0]

    return vjp, jvp


def like(reference: Function, fast: Function, *, reused: bool = True) -> Function:
    """`fast`, with the rules of `reference`, which gives the same values. The first argument has a gradient.

    A function that is `reused` is `replayed`.
    """
    function = with_rules(
        lambda *arrays: [fast(*arrays)],
        *derivatives_of(reference, 1),
        lambda axes, *primals: (mx.vmap(reference, axes if len(axes) > 1 else axes[0])(*primals), 0),
    )
    return lambda *arrays: (replayed(function, *arrays) if reused else function(*arrays))[0]
