"""`vmap`."""

from collections.abc import Callable, Iterator
from functools import wraps
from operator import index
from typing import Any, ParamSpec, TypeVar

import mlx.core as mx

from mlxidx._array.array import wrap
from mlxidx._base.convert import as_array
from mlxidx._mlx.traces import tracing
from mlxidx._transforms.evidence import Judges, origins_of
from mlxidx._transforms.float64 import run_transform
from mlxidx._transforms.inventory import held
from mlxidx._transforms.trees import CONTAINERS, Function, leaves_of, refilled, refuse_hidden, tree_map

P = ParamSpec("P")
R = TypeVar("R")


def _axis_of_each(tree: Any, axes: Any) -> Iterator[int | None]:
    """The axis for each array in `tree`. One entry of `axes` may serve a whole branch."""
    if not isinstance(axes, CONTAINERS):
        yield from [None if axes is None else index(axes)] * len(leaves_of(tree))
    elif isinstance(axes, dict) and isinstance(tree, dict) and tree.keys() <= axes.keys():
        for key, item in tree.items():
            yield from _axis_of_each(item, axes[key])
    elif not isinstance(axes, dict) and isinstance(tree, (list, tuple)) and len(tree) == len(axes):
        for item, axis in zip(tree, axes, strict=True):
            yield from _axis_of_each(item, axis)
    elif isinstance(axes, tuple) and len(axes) == 1:
        yield from _axis_of_each(tree, axes[0])
    else:
        raise ValueError(f"the axes {axes} do not match the structure {tree_map(lambda x: x.shape, tree)!r:.200}")


def vmap(fun: Callable[P, R], in_axes: Any = 0, out_axes: Any = 0) -> Callable[P, R]:
    """Map `fun` over an axis of its positional arguments, in one pass.

    Checks of values, such as of an index, raise after the pass.

    Args:
        fun: A function of arrays, which may be in lists, tuples and dicts. It gets its own copies of them.
        in_axes: The batch axis of the arguments: one integer for all, or their structure with an integer or None for
            each part.
        out_axes: The same for the results.

    Raises:
        IndexError: At a call, if an argument lacks its batch axis.
        ValueError: At a call, if the axes have another structure than the arguments or results, or if `fun` needs an
            array's values or writes to an array from outside.

    Example:
        >>> xp.vmap(lambda row, i: row[i])(xp.asarray([[1, 2], [3, 4]]), xp.asarray([1, 0])).tolist()
        [2, 3]
    """

    @wraps(fun, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        leaves = held(leaves_of((args, kwargs)))
        inputs = [as_array(x) for x in leaves]
        axes = list(_axis_of_each(args[0] if len(args) == 1 else args, in_axes))
        axes += [None] * (len(inputs) - len(axes))
        result_axes: list[int | None] = []  # MLX reads these once the function has run.
        traced: list[Any] = []

        def flat(tracers: list[mx.array]) -> list[mx.array]:
            with tracing("vmap") as trace:
                given, options = refilled((args, kwargs), tracers)
                origins = origins_of(leaves_of((given, options)))
                result = tree_map(lambda x: x, fun(*given, **options), refuse_hidden)
            outputs = [as_array(x) for x in leaves_of(result)]
            traced.extend([result, Judges(trace, origins, outputs)])
            result_axes.extend(_axis_of_each(result, out_axes))
            result_axes.extend([0] * (len(outputs) - len(result_axes)))
            return outputs

        def batch(function: Function, arrays: list[mx.array]) -> Any:
            return mx.vmap(function, axes, result_axes)(arrays)

        outputs = run_transform(batch, flat, inputs)
        result, judges = traced
        judges.judge(leaves, outputs)  # Waits, if there are checks.
        remaining = iter(outputs)
        return tree_map(lambda _: wrap(next(remaining)), result)

    return call
