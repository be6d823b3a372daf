"""Rules for an update that MLX should make in place.

A custom function keeps its inputs until its result is there, so MLX would copy an array that is one of them. Here the
array passes through one function, which lets go of it at once, and gives a stand-in of no size to a second function.
That one has the rules, and the stand-in's derivatives are the array's.
"""

from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx

from mlxidx._autodiff.rules import Arrays, Jvp, Vjp, Vmap, with_rules
from mlxidx._mlx.shapeless import unless_replayed
from mlxidx._mlx.streams import with_cpu_fallback


def _no_size(x: mx.array) -> mx.array:
    return mx.broadcast_to(mx.zeros((), x.dtype), x.shape)


def _pass_back(primals: Arrays, cotangents: Arrays, _: Arrays) -> Arrays:
    return [cotangents[1], *(with_cpu_fallback(_no_size, primal) for primal in primals[1:])]


def _pass_batch(primals: Arrays, axes: Sequence[int | None]) -> tuple[Arrays, Sequence[int | None]]:
    # The rule for vmap needs the array itself. It is asked whenever another input is mapped, so those come too.
    return [primals[0]] * 2, [axes[0]] * 2


_split: Any = mx.custom_function(lambda x, *_: [x, _no_size(x)])
_split.vjp(_pass_back)
_split.jvp(lambda _, tangents: [tangents[0]] * 2)
_split.vmap(_pass_batch)


def with_rules_in_place(forward: Callable[..., Arrays], vjp: Vjp, jvp: Jvp, vmap: Vmap) -> Callable[..., Arrays]:
    """As `with_rules`, for a `vjp` and `jvp` that read only the shape and dtype of the first primal."""

    def call(x: mx.array, *others: mx.array) -> Arrays:
        array, stand_in = _split(x, *map(mx.stop_gradient, others))
        held = [mx.stop_gradient(array)]
        function = with_rules(lambda _, *rest: forward(held.pop(), *rest), vjp, jvp, vmap, probes=False)
        return function(stand_in, *others)

    return unless_replayed(call, forward)
