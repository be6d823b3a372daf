"""`checkpoint`."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.convert import as_array
from mlxidx._mlx import random_state
from mlxidx._mlx.objects import unwrap
from mlxidx._transforms.float64 import run_transform
from mlxidx._transforms.inventory import Inventory
from mlxidx._transforms.jacobians import taking_a_cotangent
from mlxidx._transforms.stand_ins import record, with_owner
from mlxidx._transforms.trees import Function, tree_map

P = ParamSpec("P")
R = TypeVar("R")


def _floats(arrays: Sequence[mx.array]) -> list[mx.array]:
    return [x for x in arrays if x.dtype in dtypes.INEXACT]


def _with_floats(arrays: Sequence[mx.array], floats: Iterable[mx.array]) -> list[mx.array]:
    remaining = iter(floats)
    return [next(remaining) if x.dtype in dtypes.INEXACT else x for x in arrays]


def _checkpointed(flat: Function, floats: list[mx.array]) -> Any:
    return mx.checkpoint(flat)(floats)


def _call(fun: Function, arguments: tuple[Any, Any]) -> Any:
    call = Inventory((), arguments)
    values = [as_array(x) for x in call.leaves]
    # The backward pass runs `fun` again, and must find the containers and the random key as they are now.
    again, key = Inventory((), tree_map(lambda x: x, arguments)), unwrap(random_state.get_key())
    forward: list[Any] = []
    is_first = True

    def flat(floats: list[mx.array]) -> list[mx.array]:
        nonlocal is_first
        if is_first:
            is_first = False
            forward.extend(record("checkpoint", fun, call, _with_floats(values, floats)))
            outputs = _floats(forward[1])
        else:
            later = unwrap(random_state.get_key())
            random_state.set_key(key)
            try:
                outputs = _floats(record("checkpoint", fun, again, _with_floats(values, floats))[1])
            finally:
                random_state.set_key(later)
            outputs = list(map(taking_a_cotangent, outputs))
        # MLX needs one output at least, and takes the current stream if that is a constant.
        return [mx.array(0.0), *outputs]

    _, *floats = run_transform(_checkpointed, flat, _floats(values))
    recording, outputs = forward
    forward.clear()  # The graph keeps `flat`, and these would keep all that it is meant to forget.
    return recording.finish(call, _with_floats(outputs, floats))


def checkpoint(fun: Callable[P, R]) -> Callable[P, R]:
    """`fun`, whose intermediate arrays are computed again in the backward pass and not kept.

    The second run draws the same random numbers, and must not wait for another thread that uses mlxidx.

    Args:
        fun: A function, an `mlx.nn.Module` or its method. Gradients reach its arguments and the module's parameters,
            but no array that it captures.

    Raises:
        ValueError: At a call, if `fun` writes to an array that it captures.

    Example:
        >>> xp.grad(xp.checkpoint(lambda x: xp.sum(x[x > 1] ** 2)))(xp.asarray([1.0, 2.0])).tolist()
        [0.0, 4.0]
    """
    function, owner = with_owner(fun)

    @wraps(fun, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        return _call(function, (owner + args, kwargs))

    return call
