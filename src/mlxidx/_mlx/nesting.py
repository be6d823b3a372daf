"""Knowing when MLX's marks on traced arrays cannot be trusted.

A differentiation of MLX 0.32.5 clears the mark of every array that it reaches, those of a transform around it too.
Such an array then passes for a constant, and evaluating it cuts it from its graph, so the outer gradient is lost.
MLX does not tell when that has happened, so its transforms are counted here.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any, Final, Literal, TypeAlias

import mlx.core as mx

from mlxidx._mlx.objects import like_builtin, mlx_copy, replace_functions

Kind: TypeAlias = Literal["reverse", "forward", "vmap"]

# For the rules and for functions that capture nothing, which clear no mark that is still needed.
mlx_vjp: Final = mx.vjp
mlx_jvp: Final = mx.jvp

# The threads on which a differentiation has begun within a transform that is still running. It is nearly always empty.
UNMARKED: Final[set[int]] = set()


# Among the `primals`, it stands for some that could not be seen.
UNSEEN: Final = mx.array([])


class _Running(threading.local):
    count = 0
    outermost: Kind = "reverse"

    def __init__(self) -> None:
        self.primals: list[mx.array] = []


_running: Final = _Running()


def is_transforming() -> bool:
    """Whether this thread is inside a differentiation or a `vmap`, ours or MLX's."""
    return _running.count > 0


def is_only_reversing() -> bool:
    """Whether this thread is inside one `grad` or `vjp`, and no other of those transforms."""
    return _running.count == 1 and _running.outermost == "reverse"


def depth() -> int:
    """How many of those are around this thread. A backward pass counts as inside its transform."""
    return _running.count


def primals() -> list[mx.array]:
    """The traced inputs of the differentiations around this thread."""
    return _running.primals


def is_unmarked() -> bool:
    """Whether a traced array may have lost its mark."""
    return threading.get_ident() in UNMARKED


def keeping_graphs(action: Callable[[], object]) -> None:
    """Call `action` from a backward pass, where MLX takes every array for traced."""
    identity: Any = mx.custom_function(lambda x: x)
    identity.vjp(lambda _, cotangent, __: action() or cotangent)
    mlx_vjp(identity, [mx.array(0.0)], [mx.array(0.0)])


def counted(function: Callable[..., Any], kind: Kind) -> Callable[..., Any]:
    """`function`, whose calls count as transforms."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        around, noted = _running.count, len(known := _running.primals)
        try:
            _running.count = around + 1
            if not around:
                _running.outermost = kind
            elif kind != "vmap":  # From the start, since the rules of a `jvp` run after it has cleared the marks.
                UNMARKED.add(threading.get_ident())
            return function(*args, **kwargs)
        finally:
            _running.count = around
            del known[noted:]
            if not around:
                UNMARKED.discard(threading.get_ident())

    return call


def _note_primals(trees: Iterable[Any]) -> None:
    pending = list(trees)
    for x in pending:
        if isinstance(x, mx.array):
            _running.primals.append(mlx_copy(x))  # The function may write to its own handle.
        elif isinstance(x, (list, tuple, dict)):
            pending += x.values() if isinstance(x, dict) else x


def _product(transform: Callable[..., Any], kind: Kind) -> Callable[..., Any]:
    """`mx.vjp` or `mx.jvp`, counted."""

    @wraps(transform)
    def call(fun: Any = None, *args: Any, **kwargs: Any) -> Any:
        def noting(*traced: Any) -> Any:
            _note_primals(traced)
            return fun(*traced)

        return transform(noting if callable(fun) else fun, *args, **kwargs)

    return counted(call, kind)


def _differentiated(fun: Any, argnums: Any = None, argnames: Any = ()) -> tuple[Any, list[int], list[str]]:
    """The function, places and names that `mx.grad` has accepted. It takes any sequence of integers."""
    names = [argnames] if isinstance(argnames, str) else list(argnames)
    if argnums is None:
        return fun, [] if names else [0], names
    try:
        return fun, list(map(int, argnums)), names
    except (TypeError, IndexError):  # The second is that of a 0-d `mx.array`.
        return fun, [int(argnums)], names


def _gradient(transform: Callable[..., Any]) -> Callable[..., Any]:
    """`mx.grad` or `mx.value_and_grad`, whose results are counted."""

    @wraps(transform)
    def make(*given: Any, **named: Any) -> Any:
        given, named = tuple(map(_readable_twice, given)), {key: _readable_twice(x) for key, x in named.items()}
        transform(*given, **named)  # It refuses bad arguments.
        fun, places, names = _differentiated(*given, **named)

        @wraps(fun)
        def noting(*args: Any, **kwargs: Any) -> Any:
            _note_primals([*map(args.__getitem__, places), *map(kwargs.__getitem__, names)])
            return fun(*args, **kwargs)

        return like_builtin(counted(transform(noting, places, names), "reverse"))

    return make


def _readable_twice(argument: Any) -> Any:
    """A set for an iterator, which MLX takes only for names."""
    return set(argument) if isinstance(argument, Iterator) and not callable(argument) else argument


def install() -> None:
    """Put counted transforms in the place of MLX's own."""
    vmap = mx.vmap
    replace_functions(
        vjp=_product(mx.vjp, "reverse"),
        jvp=_product(mx.jvp, "forward"),
        grad=_gradient(mx.grad),
        value_and_grad=_gradient(mx.value_and_grad),
        vmap=wraps(vmap)(lambda *args, **kwargs: like_builtin(counted(vmap(*args, **kwargs), "vmap"))),
    )
