"""`grad` and `value_and_grad`."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from operator import index
from typing import Any, Final, NoReturn, ParamSpec, TypeVar

import mlx.core as mx

from mlxidx._array.array import Array
from mlxidx._array.write_queue import note_outputs
from mlxidx._base.convert import as_array
from mlxidx._transforms.float64 import run_transform
from mlxidx._transforms.trees import Function, leaves_of, like, refilled, tree_map, with_arrays

P = ParamSpec("P")
R = TypeVar("R")


def _refuse_leaf(leaf: object) -> NoReturn:
    raise ValueError(f"an argument with a gradient should contain only arrays, not {leaf!r:.80}; use asarray")


class _Primals:
    """The arguments that get a gradient. A module stands for its trainable parameters."""

    __slots__ = ("_arguments", "leaves", "modules")

    def __init__(self, arguments: list[Any]) -> None:
        self._arguments = arguments
        self.leaves: list[Any] = []
        self.modules: dict[int, tuple[Any, Any]] = {}
        tree_map(self.leaves.append, arguments, _refuse_leaf, self._collect)

    def _collect(self, module: Any) -> None:
        parameters = with_arrays(module).trainable_parameters()
        self.modules[id(module)] = module, parameters
        self.leaves += leaves_of(parameters)

    def refilled(self, values: list[mx.array], in_place: bool) -> list[Any]:
        """The arguments with `values` for their arrays. A module gives a dict of them, or takes them `in_place`."""
        take = partial(next, map(like, self.leaves, values))  # The array that it is given is only a default.

        def fill(module: Any) -> Any:
            parameters = tree_map(take, self.modules[id(module)][1])
            return module.update(parameters) if in_place else parameters

        return tree_map(take, self._arguments, None, fill)


def _chosen(argnums: int | Sequence[int] | None, argnames: str | Sequence[str]) -> tuple[list[int], list[str]]:
    names = [argnames] if isinstance(argnames, str) else list(dict.fromkeys(argnames))
    if argnums is None:
        return [] if names else [0], names
    places = sorted(map(index, argnums if isinstance(argnums, Sequence) else [argnums]))
    if not (places or names) or len(set(places)) < len(places) or min(places, default=0) < 0:
        raise ValueError(f"argnums must be one or more different positions, counted from 0, not {argnums}")
    return places, names


# The function comes as an argument, since MLX's transform costs more to make than to call.
_value_and_grad: Final = mx.value_and_grad(lambda flat, tracers: flat(tracers), 1)


def _differentiated(fun: Function, places: list[int], names: list[str], with_value: bool) -> Function:
    @wraps(fun, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            chosen = [*map(args.__getitem__, places), *map(kwargs.__getitem__, names)]
        except LookupError:
            raise ValueError(
                f"the gradient is for the arguments {places + names}, "
                f"but the call has {len(args)} by position and the keywords {list(kwargs)}"
            ) from None
        primals, result, given = _Primals(chosen), None, list(args)
        # The other arguments stay the caller's own objects: untraced, and with all that is known about them.
        for place, x in enumerate(args):
            if type(x) is not Array and place not in places:
                given[place] = with_arrays(x)
        for name, x in kwargs.items():
            if name not in names:
                kwargs[name] = with_arrays(x)

        values: list[mx.array] = []  # MLX's own would be constants for a transform further out, apart from the first.

        def flat(tracers: list[mx.array]) -> Any:
            nonlocal result
            traced = iter(primals.refilled(tracers, in_place=True))
            for place in places:
                given[place] = next(traced)
            for name in names:
                kwargs[name] = next(traced)
            result = fun(*given, **kwargs)
            loss = result[0] if with_value and isinstance(result, tuple) and result else result
            if not isinstance(loss, mx.array) or loss.ndim:
                found = f"shape {loss.shape}" if isinstance(loss, mx.array) else f"a {type(loss).__name__}"
                raise ValueError(f"a gradient needs a function that returns one 0-d array, not {found}")
            values[:] = (as_array(loss),) if loss is result else map(as_array, leaves_of(result))
            return tuple(values)

        try:
            slopes = run_transform(_value_and_grad, flat, list(map(as_array, primals.leaves)))[1]
        finally:
            for module, parameters in primals.modules.values():
                module.update(parameters)
        note_outputs(values if with_value else ())
        gradients = primals.refilled(slopes, in_place=False)
        gradient = gradients[0] if len(places) == 1 else tuple(gradients[: len(places)]) or None
        if names:
            gradient = gradient, dict(zip(names, gradients[len(places) :], strict=True))
        return (refilled(result, values), gradient) if with_value else gradient

    return call


def grad(
    fun: Callable[P, object], argnums: int | Sequence[int] | None = None, argnames: str | Sequence[str] = ()
) -> Callable[P, Any]:
    """The function that gives the gradient of `fun` with respect to the chosen arguments.

    A chosen argument is an array, an `mlx.nn.Module`, or lists, tuples and dicts of them. Its gradient has the same
    structure, with `trainable_parameters()` for a module.

    Args:
        fun: A function that returns a 0-d array. It gets its own copies of the chosen arrays.
        argnums: The positions of the chosen arguments, by default the first. Several give a tuple of gradients.
        argnames: The keywords of more. The result is then a pair whose second item is a dict.

    Raises:
        ValueError: A position is negative or repeated. At a call, if a chosen argument is missing or holds anything
            else, or if `fun` returns no 0-d array.

    Example:
        >>> xp.grad(lambda x: xp.sum(x[[0, 0, 2]]))(xp.ones(3)).tolist()
        [2.0, 0.0, 1.0]
    """
    return _differentiated(fun, *_chosen(argnums, argnames), with_value=False)


def value_and_grad(
    fun: Callable[P, R], argnums: int | Sequence[int] | None = None, argnames: str | Sequence[str] = ()
) -> Callable[P, tuple[R, Any]]:
    """Like `grad`, with its arguments and errors, but the new function returns the value and the gradient.

    `fun` may return a tuple with more after the 0-d array.

    Example:
        >>> value, slope = xp.value_and_grad(lambda x: x * x)(xp.asarray(3.0))
        >>> value.item(), slope.item()
        (9.0, 6.0)
    """
    return _differentiated(fun, *_chosen(argnums, argnames), with_value=True)
