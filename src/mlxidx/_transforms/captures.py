"""What a function reads besides its arguments, as far as Python's references show."""

import gc
import pickle
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import IOBase
from operator import is_
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, Final

import mlx.core as mx
import numpy as np

from mlxidx._mlx.objects import is_same_value, mlx_copy, mlx_set
from mlxidx._transforms.trees import Function

# A function may refer to a whole data set, so the search gives up after this many references.
_MOST_ITEMS: Final = 2**15
_LIBRARIES: Final = frozenset({*sys.stdlib_module_names, "mlx", "mlxidx"})
_GENERATORS: Final = frozenset({random.Random, np.random.Generator, np.random.RandomState})


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for inner in code.co_consts if type(inner) is CodeType for name in _names(inner))]


def _members(kind: type) -> list[Any]:
    """The methods and attributes of a class whose objects can be called, since the call may use any of them."""
    if not any("__call__" in vars(base) for base in kind.__mro__):
        return []
    own = [vars(base) for base in kind.__mro__ if str(base.__module__).partition(".")[0] not in _LIBRARIES]
    # Python keeps caches among the special names.
    return [x for members in own for name, x in members.items() if callable(x) or not name.startswith("__")]


def _referents(value: object) -> list[Any]:
    if isinstance(value, type):
        return _members(value)
    if not isinstance(value, FunctionType):
        return [] if isinstance(value, (mx.array, ModuleType)) else gc.get_referents(value)
    if value.__globals__.get("__name__", "").partition(".")[0] == "mlxidx":
        return [getattr(value, "__wrapped__", None)]  # Our own caches change, but no result with them.
    named = map(value.__globals__.get, _names(value.__code__))
    return [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__, *named]


def _reached(roots: Sequence[object], dicts: list[dict[Any, Any]] | None = None) -> list[Any] | None:
    """`roots` and each reference from there on, or None if too many. Cells and dicts count only by what they hold.

    Python lists no reference to a key that is a string, so the dicts that were entered are added to `dicts`.
    """
    found: list[Any] = []
    entered: set[int] = set()
    stack = list(roots)
    while stack:
        if len(found) + len(stack) > _MOST_ITEMS:
            return None
        value = stack.pop()
        if type(value) is not dict and type(value) is not CellType:
            found.append(value)
        if id(value) not in entered:
            entered.add(id(value))
            stack += _referents(value)
            if dicts is not None and isinstance(value, dict):
                dicts.append(value)
    return found


def may_hold_arrays(objects: Sequence[object]) -> bool:
    """False only if no reference leads from `objects` to an array."""
    return (found := _reached(objects)) is None or any(isinstance(x, mx.array) for x in found)


def _changes_unseen(kind: type) -> bool:
    return issubclass(kind, (Iterator, random.SystemRandom)) and not issubclass(kind, IOBase)


def _copied(cell: CellType) -> CellType:
    with suppress(ValueError):  # The variable has no value yet.
        return CellType(cell.cell_contents)
    return CellType()


def _bound_now(fun: Function) -> Function:
    """`fun` with the present values of the variables around it, which a loop will rebind."""
    if not isinstance(fun, FunctionType) or not fun.__closure__:
        return fun
    cells = tuple(map(_copied, fun.__closure__))
    bound = FunctionType(fun.__code__, fun.__globals__, fun.__name__, fun.__defaults__, cells)
    bound.__kwdefaults__, bound.__dict__ = fun.__kwdefaults__, fun.__dict__
    return bound


class Captures:
    """The present state of a function and of some objects. Python modules and most classes are not entered."""

    def __init__(self, fun: Function, objects: Sequence[object]) -> None:
        self.fun, self._objects = _bound_now(fun), objects
        self._dicts: list[dict[Any, Any]] = []
        found = _reached([*_referents(self.fun), *objects], self._dicts)
        self._keys = list(map(list, self._dicts))
        # Whether a change would be seen.
        self.is_watched = found is not None and not any(map(_changes_unseen, set(map(type, found))))
        self._found = found or []
        self.arrays: list[mx.array] = list({id(x): x for x in self._found if isinstance(x, mx.array)}.values())
        self.values = list(map(mlx_copy, self.arrays))

    def hold_for(self, fun: Function) -> bool:
        """Whether `fun` would find everything as it was."""
        found = _reached([*_referents(_bound_now(fun)), *self._objects])
        is_same = found is not None and len(found) == len(self._found) and all(map(is_, found, self._found))
        is_same = is_same and list(map(list, self._dicts)) == self._keys
        return is_same and all(map(is_same_value, self.arrays, self.values))

    def draws(self) -> bytes:
        """Something that changes with each draw from a generator of Python's or NumPy's, captured or global."""
        captured = [x for x in self._found if type(x) in _GENERATORS]
        return pickle.dumps([random.getstate(), np.random.get_state(legacy=False), captured])


@contextmanager
def pointed_at(pairs: Sequence[tuple[mx.array, mx.array]]) -> Iterator[None]:
    """Let each array stand for another node with its values meanwhile. A write to one is kept."""
    before = [mlx_copy(x) for x, _ in pairs]
    try:
        for x, node in pairs:
            mlx_set(x, (), node)
        yield
    finally:
        for (x, node), value in zip(pairs, before, strict=True):
            if is_same_value(x, node):
                mlx_set(x, (), value)
