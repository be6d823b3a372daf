"""Attaching derivative and vmap rules to a function of arrays."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import mlx.core as mx

from mlxidx._base.convert import cast
from mlxidx._mlx.compiling import cached_compile
from mlxidx._mlx.nesting import mlx_jvp, mlx_vjp
from mlxidx._mlx.shapeless import unless_replayed
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.tracing import may_be_traced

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
    forward: Callable[..., Arrays], vjp: Vjp, jvp: Jvp, vmap: Vmap, *, probes: bool = True
) -> Callable[..., Arrays]:
    """`forward`, which returns a list of one result, with these rules. Unless it `probes`, they are always attached."""

    # MLX passes on tangents of any dtype, and the kernels take all their operands to have one item size.
    def backward(primals: Arrays, cotangent: mx.array, result: mx.array) -> Arrays:
        gradients = vjp(cast(cotangent, result.dtype), *primals)
        return (*gradients, *map(mx.zeros_like, primals[len(gradients) :]))

    def tangent(primals: Arrays, tangents: Sequence[mx.array | None]) -> mx.array:
        pairs = zip(primals, tangents, strict=True)
        return jvp([mx.zeros_like(p) if t is None else cast(t, p.dtype) for p, t in pairs], *primals)

    def batch(primals: Any, axes: Any) -> tuple[list[mx.array], list[int | None]]:
        result, axis = with_cpu_fallback(partial(vmap, as_tuple(axes)), *as_tuple(primals))
        return [result], [axis]

    # MLX calls the rules later, from its own stream, so each chooses a stream anew.
    function: Any = mx.custom_function(lambda *arrays: list(forward(*arrays)))
    function.vjp(
        lambda primals, cotangents, results: with_cpu_fallback(backward, as_tuple(primals), cotangents[0], results[0])
    )
    function.jvp(lambda primals, tangents: [with_cpu_fallback(tangent, as_tuple(primals), as_tuple(tangents))])
    function.vmap(batch)
    traced = unless_replayed(function, forward)
    # A custom function keeps its inputs alive, which would stop MLX from updating one in place.
    return (lambda *arrays: (traced if may_be_traced(*arrays) else forward)(*arrays)) if probes else traced


def derivatives_of(reference: Function, inputs: int) -> tuple[Vjp, Jvp]:
    """The rules of a differentiable function, with respect to its first `inputs` arguments."""

    def partly(primals: Arrays) -> Function:
        constants = [mx.stop_gradient(primal) for primal in primals[inputs:]]
        return lambda *leading: reference(*leading, *constants)

    def vjp(cotangent: mx.array, *primals: mx.array) -> Arrays:
        return mlx_vjp(partly(primals), list(primals[:inputs]), [cotangent])[1]

    def jvp(tangents: Arrays, *primals: mx.array) -> mx.array:
        return mlx_jvp(partly(primals), list(primals[:inputs]), list(tangents[:inputs]))[1][0]

    return vjp, jvp


def with_rules_of(reference: Function, fast: Function, *, reused: bool = True) -> Function:
    """`fast`, with the rules of `reference`, which gives the same values. The first argument has a gradient.

    A function that is `reused` is `cached_compile`.
    """
    function = with_rules(
        lambda *arrays: [fast(*arrays)],
        *derivatives_of(reference, 1),
        lambda axes, *primals: (mx.vmap(reference, axes if len(axes) > 1 else axes[0])(*primals), 0),
    )
    return lambda *arrays: (cached_compile(function, *arrays) if reused else function(*arrays))[0]
