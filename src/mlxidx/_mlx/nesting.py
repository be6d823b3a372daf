"""Knowing when MLX's marks on traced arrays cannot be trusted.

A differentiation of MLX 0.32.5 clears the mark of every array that it reaches, those of a transform around it too.
Such an array then passes for a constant, and evaluating it cuts it from its graph, so the outer gradient is lost.
MLX does not tell when that has happened, so its transforms are counted here.
"""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, Final

import mlx.core as mx

# For the rules and for functions that capture nothing, which clear no mark that is still needed.
mlx_vjp: Final = mx.vjp
mlx_jvp: Final = mx.jvp

# The threads on which a differentiation has begun within a transform that is still running. It is nearly always empty.
UNMARKED: Final[set[int]] = set()


class _Running(threading.local):
    count = 0


_running: Final = _Running()


def is_transforming() -> bool:
    """Whether this thread is inside a differentiation or a `vmap`, ours or MLX's."""
    return _running.count > 0


def depth() -> int:
    """How many of those are around this thread. A backward pass counts as inside its transform."""
    return _running.count


def is_unmarked() -> bool:
    """Whether a traced array may have lost its mark."""
    return threading.get_ident() in UNMARKED


def keeping_graphs(action: Callable[[], object]) -> None:
    """Call `action` from a backward pass, where MLX takes every array for traced."""
    identity: Any = mx.custom_function(lambda x: x)
    identity.vjp(lambda _, cotangent, __: action() or cotangent)
    mlx_vjp(identity, [mx.array(0.0)], [mx.array(0.0)])


def _counted(function: Callable[..., Any], clears: bool) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        around = _running.count
        try:
            _running.count = around + 1
            if around and clears:  # From the start, since the rules of a `jvp` run after it has cleared the marks.
                UNMARKED.add(threading.get_ident())
            return function(*args, **kwargs)
        finally:
            _running.count = around
            if not around:
                UNMARKED.discard(threading.get_ident())

    return call


def _making_counted(transform: Callable[..., Any], clears: bool) -> Callable[..., Any]:
    return wraps(transform)(lambda *args, **kwargs: _counted(transform(*args, **kwargs), clears))


def install() -> None:
    """Put counted transforms in the place of MLX's own."""
    vars(mx).update(vjp=_counted(mx.vjp, True), jvp=_counted(mx.jvp, True), vmap=_making_counted(mx.vmap, False))
    vars(mx).update(grad=_making_counted(mx.grad, True), value_and_grad=_making_counted(mx.value_and_grad, True))
