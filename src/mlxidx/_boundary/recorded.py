"""Thin calls: a call that keeps coming with the same shapes, dtypes and options is replaced by its recording.

Checking arguments, promoting and choosing a method depend only on those, and cost many times MLX's own operation. A
recording is a generated function that compares its arguments with those of the recorded call and repeats the steps of
its tape. For `x.sum(1)` it reads:

    def replay(args, kwargs):
        if len(args) != 2 or len(kwargs) != 0: return None
        v0 = args[0]
        if type(v0) is not c0 or code(v0.dtype) != c1: return None
        ...
        v2 = c4(v0, c5, c6)
        v2.__class__ = c0
        return v2
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from threading import get_ident
from typing import Any, Final, TypeAlias, TypeVar, cast

import mlx.core as mx

from mlxidx._array.array import Array, wrap
from mlxidx._array.scalars import is_scalar
from mlxidx._base.axes import Shape
from mlxidx._mlx import tape
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.exposure import is_exposed
from mlxidx._mlx.shapeless import DETECTED, detect
from mlxidx._mlx.tape import Event
from mlxidx._mlx.threads import MAIN_THREAD
from mlxidx._mlx.traces import TRACES

F = TypeVar("F", bound=Callable[..., Any])
_Replay: TypeAlias = Callable[[tuple[Any, ...], dict[str, Any]], Any]

# Recording costs about as much as this many calls. Each further try for one shape waits twice as long.
_CALLS_BEFORE = 8
_MOST_SHAPES: Final = 1024
_MOST_PER_SHAPE: Final = 8
_MOST_ITEMS: Final = 16


class _Unrecordable(Exception):
    pass


@lru_cache(maxsize=512)
def _compiled(source: str) -> Any:
    return compile(source, "<recorded call>", "exec")


class _Writer:
    """The source of a recording. Values are never spelled in it, so one source serves many shapes."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[str, Any] = {"code": code, "__name__": __name__}
        self.variables: dict[int, str] = {}  # By the id of an array.
        self.fresh: set[str] = set()

    def name(self, value: Any) -> str:
        self.names[name := f"c{len(self.names)}"] = value
        return name

    def assign(self, expression: str) -> str:
        self.lines.append(f"{(variable := f'v{len(self.lines)}')} = {expression}")
        return variable

    def give_up_if(self, condition: str) -> None:
        self.lines.append(f"if {condition}: return None")

    def expect(self, expression: str, value: Any, is_shape_known: bool = False) -> None:
        """Compare an argument with `value`, by type too: `axis=1.0` must not pass for `axis=1`."""
        given, kind = self.assign(expression), type(value)
        other_type = f"type({given}) is not {self.name(kind)}"
        if value is None or kind in (bool, type):
            self.give_up_if(f"{given} is not {self.name(value)}")
        elif kind in (int, str) or (kind is float and value):
            self.give_up_if(f"{other_type} or {given} != {self.name(value)}")
        elif kind is float:
            self.give_up_if(f"{other_type} or {given}.hex() != {self.name(value.hex())}")
        elif kind is mx.Dtype:
            self.give_up_if(f"{other_type} or code({given}) != {self.name(code(value))}")
        elif kind in (tuple, list) and len(value) <= _MOST_ITEMS:
            self.give_up_if(f"{other_type} or len({given}) != {len(value)}")
            for place, item in enumerate(value):
                self.expect(f"{given}[{place}]", item, is_shape_known and not place)
        elif kind in (Array, mx.array) and value.ndim:  # A 0-d array may or may not be a scalar.
            if kind is mx.array:
                self.give_up_if(f"{self.name(detect)}() or {self.name(is_exposed)}({given})")
            other_shape = "" if is_shape_known else f" or {given}.shape != {self.name(value.shape)}"
            self.give_up_if(f"{other_type} or code({given}.dtype) != {self.name(code(value.dtype))}{other_shape}")
            if (twin := self.variables.setdefault(id(value), given)) != given:
                self.give_up_if(f"{given} is not {twin}")
        else:
            raise _Unrecordable

    def operand(self, value: Any) -> str:
        if isinstance(value, mx.array):
            if id(value) not in self.variables:
                raise _Unrecordable
            return self.variables[id(value)]
        if type(value) is list:  # It may be the user's own, and change.
            return f"[{', '.join(map(self.operand, value))}]"
        return self.name(value)

    def repeat(self, event: Event) -> None:
        kind, function, args, result = event
        if kind == "constant":
            variable = self.name(result)
        elif kind == "handle":  # The steps take the user's own array as well as a handle.
            if id(args[0]) not in self.variables:
                return
            variable = self.operand(args[0])
        elif kind == "spoil" or (kind == "adjust" and self.operand(args[0]) not in self.fresh):
            raise _Unrecordable
        elif function is wrap:  # Its checks are of the size, which is the same, and of the thread.
            self.lines.append(f"{(variable := self.operand(args[0]))}.__class__ = {self.name(Array)}")
        else:
            self.fresh.add(variable := self.assign(f"{self.name(function)}({', '.join(map(self.operand, args))})"))
        self.variables[id(result)] = variable
        for place, item in enumerate(result if type(result) is list else ()):
            self.variables[id(item)] = part = self.assign(f"{variable}[{place}]")
            self.fresh.add(part)

    def returned(self, result: Any) -> str:
        if type(result) is tuple:
            return f"({''.join(f'{self.returned(item)}, ' for item in result)})"
        if type(result) is not Array or not (result.ndim or is_scalar(result)):
            raise _Unrecordable
        if (variable := self.operand(result)) not in self.fresh:
            raise _Unrecordable
        return variable


def _recording(args: tuple[Any, ...], kwargs: dict[str, Any], events: list[Event], result: Any) -> _Replay:
    writer = _Writer()
    writer.give_up_if(f"len(args) != {len(args)} or {f'len(kwargs) != {len(kwargs)}' if kwargs else 'kwargs'}")
    for place, value in enumerate(args):
        writer.expect(f"args[{place}]", value, is_shape_known=not place)
    for keyword, value in kwargs.items():
        writer.expect(f"kwargs.get({writer.name(keyword)}, ...)", value)
    for setting, value in {event.function: event.result for event in events if event.kind == "guard"}.items():
        writer.give_up_if(f"{writer.name(setting)}() is not {writer.name(value)}")
    for event in events:
        if event.kind != "guard":
            writer.repeat(event)
    last = f"return {writer.returned(result)}"
    exec(_compiled("\n    ".join(["def replay(args, kwargs):", *writer.lines, last])), writer.names)
    return writer.names["replay"]


def recorded(function: F) -> F:
    """Record the calls of a function that takes first an array, a list of them or a shape, and returns arrays.

    Outside its steps it may depend only on shapes, dtypes, its other arguments and the settings that it guards.
    """
    replays: dict[Shape, list[_Replay]] = {}
    misses: dict[Shape, int] = {}

    def miss(shape: Shape, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if len(misses) > _MOST_SHAPES:
            misses.clear()
            replays.clear()
        misses[shape] = count = misses.get(shape, 0) + 1
        if count < _CALLS_BEFORE or count & (count - 1):
            return function(*args, **kwargs)
        events: list[Event] = []
        try:
            tape.ACTIVE[get_ident()] = events
            result = function(*args, **kwargs)
        finally:
            tape.ACTIVE.pop(get_ident(), None)
        try:
            known = replays.setdefault(shape, [])
            known.insert(0, _recording(args, kwargs, events, result))
            misses[shape] = 0 if len(known) < _MOST_PER_SHAPE else count
            del known[_MOST_PER_SHAPE:]
        except _Unrecordable:
            pass
        return result

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        # A call inside one that is being recorded must leave its steps on that tape, and a trace must see its `wrap`.
        if args and not (tape.ACTIVE or TRACES or (DETECTED and detect())) and get_ident() == MAIN_THREAD:
            first = args[0]
            if type(first) is Array or (type(first) in (list, tuple) and first and type(first := first[0]) is Array):
                shape = first.shape
            elif type(first) is int:  # The first entry of a shape, or the end of a range.
                shape = (first,)
            else:
                return function(*args, **kwargs)
            for replay in replays.get(shape, ()):
                if (result := replay(args, kwargs)) is not None:
                    return result
            return miss(shape, args, kwargs)
        return function(*args, **kwargs)

    return cast(F, call)
