"""What is noted while one of our transforms hides the values of arrays from the function that it runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import get_ident
from typing import Final, Literal, NamedTuple, TypeAlias

import mlx.core as mx

Transform: TypeAlias = Literal["compile", "vmap", "checkpoint", "export"]

_REMEDIES: Final = {
    "compile": "pass it as an argument, or name it in outputs=",
    "vmap": "return the new values, and write them after the call",
    "export": "return the new values",
    "checkpoint": "pass it as an argument",
}


class Check(NamedTuple):
    """A check of values. `judge` gets an ndarray for each array of `evidence`, and raises if they show a fault."""

    judge: Callable[..., None]
    evidence: Sequence[mx.array]
    # The facts of an array, and a range. If its values lie in that range, the check passes without its evidence.
    excuse: tuple[object, int, int] | None = None
    # Makes flags of any shape, of which some are true if the check fails. Those of many checks can be fused.
    faults: Callable[[], mx.array] | None = None


@dataclass
class Trace:
    """One run of a function under a transform. Arrays are known by their ids."""

    transform: Transform
    # Its own transform and those around it.
    within: frozenset[Transform]
    checks: list[Check] = field(default_factory=list)
    # The arrays that the function may write to: those made since the trace began, and its declared state.
    own: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)
    # For `linear_forms`: 0-d arrays, which are kept alive, with their forms.
    forms: dict[int, tuple[mx.array, dict[object, int]]] = field(default_factory=dict)
    # By a placeholder's facts, the caller's array. The trace may take facts from it, which each replay then tests.
    examples: dict[object, mx.array] = field(default_factory=dict)
    assumes_distinct: bool = False
    # The values of updates, which each call evaluates in turn so that MLX can make those updates in place.
    due: list[mx.array] = field(default_factory=list)
    drawn: int = 0  # The length of the drawings that were made to find them.


# The innermost trace of each thread. It is nearly always empty, which a fast path can see at almost no cost.
TRACES: Final[dict[int, Trace]] = {}


def current() -> Trace | None:
    """The innermost trace of this thread."""
    return TRACES.get(get_ident())


def is_within(transform: Transform) -> bool:
    """Whether this thread is inside `transform`, at any depth."""
    return (trace := current()) is not None and transform in trace.within


@contextmanager
def tracing(transform: Transform) -> Iterator[Trace]:
    """Make a new trace the current one."""
    outer = current()
    trace = Trace(transform, frozenset([transform, *(outer.within if outer else ())]))
    try:
        TRACES[get_ident()] = trace
        yield trace
    finally:
        if outer is None:
            TRACES.pop(get_ident(), None)
        else:
            TRACES[get_ident()] = outer


def note_new(x: mx.array) -> None:
    """`x` has just become an `Array`. Call this if there are `TRACES`."""
    if trace := current():
        trace.own.add(id(x))


def note_writes(roots: Iterable[mx.array]) -> None:
    """Refuse a write that would not outlast the trace, before it is made. Call this if there are `TRACES`."""
    if trace := current():
        for root in roots:
            # The birth of a plain array cannot be seen.
            if id(root) not in trace.own and type(root) is not mx.array:
                raise ValueError(
                    f"a function under {trace.transform} cannot write to an array from outside, here of shape "
                    f"{root.shape}; {_REMEDIES[trace.transform]}"
                )
            trace.written.add(id(root))
            trace.forms.pop(id(root), None)
