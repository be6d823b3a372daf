"""The trace that a call leaves for `_boundary.recorded`, which repeats it without the Python between its steps.

Code that takes part spells an operation `step(mx.sum, x, axes)`. A result that any other operation went into cannot be
traced back to the arguments, and its call is just not recorded. So is one that reads an array's values.
"""

from collections.abc import Callable
from threading import get_ident
from typing import Any, Literal, NamedTuple, TypeVar

R = TypeVar("R")


class Event(NamedTuple):
    """Something that a call did."""

    kind: Literal["step", "adjust", "handle", "constant", "guard", "spoil"]
    function: Any
    args: tuple[Any, ...]
    result: Any


# The events of each thread that is recording. Test it before calling `log`, where that call would count.
ACTIVE: dict[int, list[Event]] = {}


def log(kind: Any, function: Any = None, args: tuple[Any, ...] = (), result: Any = None) -> None:
    """Note an event, if this thread is recording."""
    if (events := ACTIVE.get(get_ident())) is not None:
        events.append(Event(kind, function, args, result))


def _whole(kind: str, function: Callable[..., R], args: tuple[Any, ...]) -> R:
    """What happens inside `function` happens again when it is repeated, so that is not noted."""
    events = ACTIVE.get(get_ident(), [])
    before = len(events)
    result = function(*args)
    del events[before:]
    log(kind, function, args, result)
    return result


def step(function: Callable[..., R], *args: Any) -> R:
    """`function(*args)`, which returns a new array or a list of them."""
    return _whole("step", function, args) if ACTIVE else function(*args)


def adjust(function: Callable[..., R], *args: Any) -> R:
    """`function(*args)`, which may mark or change its first argument, a new array, and return that."""
    return _whole("adjust", function, args) if ACTIVE else function(*args)


def constant(x: R) -> R:
    """`x`, an array that depends only on shapes, dtypes and the arguments that are no arrays."""
    if ACTIVE:
        log("constant", result=x)
    return x


def guard(function: Callable[[], R]) -> R:
    """`function()`, a setting. A recording holds only while that is the same."""
    return _whole("guard", function, ()) if ACTIVE else function()
