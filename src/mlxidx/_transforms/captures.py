"""What a function reads besides its arguments, as far as Python's references show."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import is_
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, Final

import mlx.core as mx

from mlxidx._mlx.objects import is_same_value, mlx_copy, mlx_set
from mlxidx._transforms.trees import Function

# A function may refer to a whole data set. Nothing with more references than this is entered, and the search ends
# after ten times as many.
_MOST_ITEMS: Final = 2**11


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for inner in code.co_consts if type(inner) is CodeType for name in _names(inner))]


def _referents(value: object) -> list[Any]:
    if not isinstance(value, FunctionType):
        return [] if isinstance(value, (mx.array, type, ModuleType)) else gc.get_referents(value)
    if value.__globals__.get("__name__", "").partition(".")[0] == "mlxidx":
        return [getattr(value, "__wrapped__", None)]  # Our own caches change, but no result with them.
    named = map(value.__globals__.get, _names(value.__code__))
    return [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__, *named]


def _reached(roots: Sequence[object]) -> list[Any]:
    """Each reference that leads on from `roots`, depth first. Cells and dicts count only by what they hold."""
    found: list[Any] = []
    entered: set[int] = set()
    stack = [item for root in roots for item in _referents(root)]
    while stack and len(found) < 10 * _MOST_ITEMS:
        value = stack.pop()
        if type(value) is not dict and type(value) is not CellType:
            found.append(value)
        if id(value) not in entered:
            entered.add(id(value))
            if len(items := _referents(value)) <= _MOST_ITEMS:
                stack += items
    return found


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
    """The present state of a function and of some objects. Attributes of classes and Python modules are not seen."""

    def __init__(self, fun: Function, objects: Sequence[object]) -> None:
        self.fun, self._objects = _bound_now(fun), objects
        self._found = _reached([self.fun, *objects])
        self.arrays: list[mx.array] = list({id(x): x for x in self._found if isinstance(x, mx.array)}.values())
        self.values = list(map(mlx_copy, self.arrays))

    def hold_for(self, fun: Function) -> bool:
        """Whether `fun` would find everything as it was."""
        found = _reached([_bound_now(fun), *self._objects])
        is_same = len(found) == len(self._found) and all(map(is_, found, self._found))
        return is_same and all(map(is_same_value, self.arrays, self.values))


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
