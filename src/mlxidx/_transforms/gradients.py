"""`grad` and `value_and_grad`."""

from collections.abc import Callable, Sequence
from functools import wraps
from operator import index
from typing import Any, NoReturn, ParamSpec, TypeVar

import mlx.core as mx

from mlxidx._base.convert import as_array
from mlxidx._transforms.float64 import run_transform
from mlxidx._transforms.trees import Function, leaves_of, like, refilled, tree_map, with_arrays

P = ParamSpec("P")
R = TypeVar("R")


def _refuse_leaf(leaf: object) -> NoReturn:
    raise ValueError(f"an argument with a gradient should contain only arrays, not {leaf!r:.80}; use asarray")


class _Primals:
    """The arguments that get a gradient. A module stands for its trainable parameters."""

    def __init__(self, arguments: list[Any]) -> None:
        self._arguments = arguments
        self._parameters: dict[int, tuple[Any, Any]] = {}
        self.leaves: list[mx.array] = []
        self.tree = tree_map(self._collect, arguments, _refuse_leaf, self._collect_module)

    def _collect(self, x: Any) -> Any:
        self.leaves.append(as_array(x))
        return x

    def _collect_module(self, module: Any) -> Any:
        parameters = with_arrays(module).trainable_parameters()
        self._parameters[id(module)] = module, parameters
        return tree_map(self._collect, parameters)

    def traced(self, tracers: list[mx.array]) -> list[Any]:
        """The arguments with `tracers` for their arrays. Modules are changed in place, until `restore`."""
        remaining = iter(tracers)

        def stand_in(x: Any) -> Any:
            return like(x, next(remaining))

        def update(module: Any) -> Any:
            return module.update(tree_map(stand_in, self._parameters[id(module)][1]))

        return tree_map(stand_in, self._arguments, None, update)

    def restore(self) -> None:
        for module, parameters in self._parameters.values():
            module.update(parameters)


def _chosen(argnums: int | Sequence[int] | None, argnames: str | Sequence[str]) -> tuple[list[int], list[str]]:
    names = [argnames] if isinstance(argnames, str) else list(dict.fromkeys(argnames))
    if argnums is None:
        return [] if names else [0], names
    places = sorted(map(index, argnums if isinstance(argnums, Sequence) else [argnums]))
    if not (places or names) or len(set(places)) < len(places) or min(places, default=0) < 0:
        raise ValueError(f"argnums must be one or more different positions, counted from 0, not {argnums}")
    return places, names


def _differentiate(flat: Function, leaves: list[mx.array]) -> Any:
    return mx.value_and_grad(flat)(leaves)


def _differentiated(fun: Function, places: list[int], names: list[str], with_value: bool) -> Function:
    @wraps(fun, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            chosen = [args[place] for place in places] + [kwargs[name] for name in names]
        except LookupError:
            raise ValueError(
                f"the gradient is for the arguments {places + names}, "
                f"but the call has {len(args)} by position and the keywords {list(kwargs)}"
            ) from None
        primals, result = _Primals(chosen), None
        # The other arguments stay the caller's own objects: untraced, and with all that is known about them.
        given = [None if place in places else with_arrays(x) for place, x in enumerate(args)]
        options = {name: None if name in names else with_arrays(x) for name, x in kwargs.items()}

        def flat(tracers: list[mx.array]) -> Any:
            nonlocal result
            traced = primals.traced(tracers)
            for place, x in zip(places, traced, strict=False):
                given[place] = x
            if names:
                options.update(zip(names, traced[len(places) :], strict=True))
            result = fun(*given, **options)
            loss = result[0] if with_value and isinstance(result, tuple) and result else result
            if not isinstance(loss, mx.array) or loss.ndim:
                found = f"shape {loss.shape}" if isinstance(loss, mx.array) else f"a {type(loss).__name__}"
                raise ValueError(f"a gradient needs a function that returns one 0-d array, not {found}")
            return tree_map(as_array, result)

        try:
            value, slopes = run_transform(_differentiate, flat, primals.leaves)
        finally:
            primals.restore()
        gradients = refilled(primals.tree, slopes)
        gradient = gradients[0] if len(places) == 1 else tuple(gradients[: len(places)]) or None
        if names:
            gradient = gradient, dict(zip(names, gradients[len(places) :], strict=True))
        return (refilled(result, leaves_of(value)), gradient) if with_value else gradient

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
