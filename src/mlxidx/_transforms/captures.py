"""What a function reads besides its arguments, as far as Python's references show."""

import array
import gc
import pickle
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from io import IOBase
from logging import Logger
from operator import is_
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, Final

import mlx.core as mx
import numpy as np

from mlxidx._mlx.exposure import is_exposed
from mlxidx._mlx.objects import SNAPSHOTS, is_same_value, mlx_copy, mlx_set
from mlxidx._mlx.tracing import is_evaluated
from mlxidx._transforms.trees import Function

# A function may refer to a whole data set, so the search gives up after this many references.
_MOST_ITEMS: Final = 2**15
# Nor are more than this many bytes of NumPy's arrays read.
_MOST_BYTES: Final = 2**24
_LIBRARIES: Final = frozenset({*sys.stdlib_module_names, "mlx", "mlxidx", "numpy"})
_GENERATORS: Final = frozenset({random.Random, np.random.Generator, np.random.RandomState})
_BUFFERS: Final = np.ndarray, bytearray, array.array, memoryview


def _attributes(module: object) -> dict[str, Any]:
    # `isinstance` and `vars` would run a module that loads lazily.
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}


@lru_cache(256)
def _is_foreign(package: str, _modules_loaded: int) -> bool:
    """Whether `package` is installed and imports neither MLX nor mlxidx. Few of those could be searched to the end."""
    path = str(_attributes(sys.modules.get(package)).get("__file__"))
    if package == "__main__" or not ("site-packages" in path or "dist-packages" in path):
        return False
    modules = sys.modules.copy()
    ours = {id(modules[name]) for name in ("mlx", "mlx.core", "mlx.nn", "mlxidx") if name in modules}
    parts = [module for name, module in modules.items() if name.partition(".")[0] == package]
    return all(ours.isdisjoint(map(id, _attributes(part).values())) for part in parts)


def _is_library(module: object) -> bool:
    package = str(module).partition(".")[0]
    return package in _LIBRARIES or _is_foreign(package, len(sys.modules))


def _names(code: CodeType) -> list[str]:
    """The names in some code, and its strings, which may serve as names."""
    inner = [name for x in code.co_consts if type(x) is CodeType for name in _names(x)]
    return [*code.co_names, *inner, *(x for x in code.co_consts if type(x) is str)]


def _members(kind: type) -> list[Any]:
    own = [vars(base) for base in kind.__mro__ if not _is_library(base.__module__)]
    # Python keeps caches among the special names.
    return [x for members in own for name, x in members.items() if callable(x) or not name.startswith("__")]


def _referents(value: object) -> list[Any]:
    kind = type(value)  # `isinstance` would run a module that loads lazily.
    if issubclass(kind, (mx.array, ModuleType, Logger)):  # A logger leads to every other, and to their records.
        return []
    if isinstance(value, type):
        return _members(value)
    if isinstance(value, np.ndarray) and value.dtype == object:
        return list(value.flat)
    if not isinstance(value, FunctionType):
        return gc.get_referents(value)
    if (home := value.__globals__.get("__name__", "")).partition(".")[0] == "mlxidx":
        return [getattr(value, "__wrapped__", None)]  # Our own caches change, but no result with them.
    names = _names(value.__code__)
    found = [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__, *map(value.__globals__.get, names)]
    if _is_library(home):
        return found
    imported = map(sys.modules.get, [value.__globals__.get("__package__") or "", *names])  # By the function itself.
    return [*found, value.__dict__, *names, *(module for module in imported if module is not None)]


def _reached(roots: Sequence[object], dicts: list[dict[Any, Any]] | None = None) -> list[Any] | None:
    """`roots` and each reference from there on, or None if too many. Cells and dicts count only by what they hold.

    A Python module refers to those of its attributes whose names are among the strings that were reached. Python lists
    no reference to a key that is a string, so the dicts that were entered are added to `dicts`.
    """
    found: list[Any] = []
    entered: set[int] = set()
    names: set[str] = set()
    modules: list[dict[str, Any]] = []  # The attributes of each that have not been followed.
    stack = list(roots)
    while stack:
        if len(found) + len(stack) > _MOST_ITEMS:
            return None
        kind = type(value := stack.pop())
        if kind is not dict and kind is not CellType:
            found.append(value)
        if kind is str:
            names.add(value)  # type: ignore[arg-type]
        elif id(value) not in entered:
            entered.add(id(value))
            stack += _referents(value)
            if dicts is not None and issubclass(kind, dict):
                dicts.append(value)  # type: ignore[arg-type]
            elif issubclass(kind, ModuleType):
                attributes = _attributes(value)
                modules += [] if _is_library(attributes.get("__name__")) else [attributes.copy()]
        if not stack:
            stack += [
                x for left in modules for name in [*filter(names.__contains__, left)] for x in (name, left.pop(name))
            ]
    return found


def _of_kind(kinds: Any, found: list[Any]) -> list[Any]:
    wanted = {kind for kind in set(map(type, found)) if issubclass(kind, kinds)}
    return list({id(x): x for x in found if type(x) in wanted}.values())


def may_hold_arrays(objects: Sequence[object]) -> bool:
    """False only if no reference leads from `objects` to an array."""
    return (found := _reached(objects)) is None or bool(_of_kind(mx.array, found))


def _changes_unseen(kind: type) -> bool:
    if hasattr(kind, "__dlpack__"):  # Another library's array, or one of ours that an ndarray can write to.
        return kind in SNAPSHOTS or not issubclass(kind, (mx.array, np.ndarray))
    return issubclass(kind, (Iterator, random.SystemRandom)) and not issubclass(kind, IOBase)


def _digests(buffers: list[Any]) -> list[object] | None:
    """Something that changes with the contents of each buffer, or None if they are too large."""
    arrays = list(map(np.asarray, buffers))
    return [(x.shape, hash(x.tobytes())) for x in arrays] if sum(x.nbytes for x in arrays) <= _MOST_BYTES else None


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
    """The present state of a function and of some objects. The modules and classes of libraries are not entered."""

    def __init__(self, fun: Function, objects: Sequence[object]) -> None:
        self.fun, self._objects = _bound_now(fun), objects
        self._dicts: list[dict[Any, Any]] = []
        found = _reached([*_referents(self.fun), *objects], self._dicts)
        self._keys = list(map(list, self._dicts))
        self._found = found or []
        self._buffers = _of_kind(_BUFFERS, self._found)
        self._digests = _digests(self._buffers)
        self.arrays: list[mx.array] = _of_kind(mx.array, self._found)
        self.values = list(map(mlx_copy, self.arrays))
        is_hidden = any(map(_changes_unseen, set(map(type, self._found)))) or any(
            is_evaluated(x) and is_exposed(x) for x in self.arrays
        )
        # Whether a change would be seen.
        self.is_watched = found is not None and self._digests is not None and not is_hidden

    def hold_for(self, fun: Function) -> bool:
        """Whether `fun` would find everything as it was."""
        found = _reached([*_referents(_bound_now(fun)), *self._objects])
        is_same = found is not None and len(found) == len(self._found) and all(map(is_, found, self._found))
        is_same = is_same and list(map(list, self._dicts)) == self._keys and _digests(self._buffers) == self._digests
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
