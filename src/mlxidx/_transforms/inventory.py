"""One pass over the state and the arguments of a call. Every compiled call makes it, so it is written for speed."""

from collections.abc import Hashable, Iterable, Sequence
from enum import Enum
from itertools import count
from types import EllipsisType, NoneType
from typing import Any, Final
from weakref import getweakrefcount

import mlx.core as mx
import numpy as np

from mlxidx._array.array import Array, wrap
from mlxidx._array.complex128 import Complex128Array
from mlxidx._array.families import Link, origin, record_of, resolved, root_of
from mlxidx._array.scalars import is_scalar
from mlxidx._base.convert import as_array
from mlxidx._base.device import Device
from mlxidx._base.dtypes import Complex128, default_float
from mlxidx._indexing import facts
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.exposure import EXPOSED
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._transforms.trees import CONTAINERS, is_module

_EXACT: Final = frozenset({NoneType, bool, int, str})
# Equal ones may differ, as 0.0 and -0.0 do, and NaN does not equal itself.
_INEXACT: Final = float, complex, np.inexact
_IMMUTABLE: Final = (
    *(NoneType, int, str, bytes, range, EllipsisType, Enum, np.generic),
    *(np.dtype, mx.Dtype, Complex128, Device),
)


def held(leaves: Sequence[Any], places: Iterable[int] | None = None) -> list[Any]:
    """`leaves`, with the present values of the integer `Array`s at these places or all, which no thread can write."""
    copy = list(leaves)
    for place in range(len(copy)) if places is None else places:
        if type(x := copy[place]) is Array and code(x.dtype) in facts.INTEGRAL:
            copy[place] = wrap(facts.handle(x))
    return copy


class Inventory:
    """The arrays and containers in some state and arguments, those of the state first.

    The arguments of a function are the positional ones, and last the dict of the others.
    """

    __slots__ = (
        "containers",
        "is_plain",
        "judged",
        "leaves",
        "state_containers",
        "state_leaves",
        "strangers",
        "structure",
    )

    def __init__(self, state: tuple[Any, ...], arguments: tuple[Any, ...]) -> None:
        self.leaves: list[Any] = []
        # What the checks look at. Before another thread can write an index, its value is `held` here.
        self.judged = self.leaves
        # All that a trace may depend on, apart from shapes and dtypes.
        self.structure: list[Any] = []
        # What could change unseen: arguments that are neither arrays nor constants, and state that NumPy holds.
        self.strangers: tuple[Any, ...] = ()
        # Whether MLX can read every leaf as it is.
        self.is_plain = True
        self.containers = self._add(state, True) if state else []
        self.state_leaves, self.state_containers = len(self.leaves), len(self.containers)
        self.containers += self._add(arguments, False)

    def _add(self, root: tuple[Any, ...], is_state: bool) -> list[Any]:
        queue: list[Any] = [root]
        leaves, structure = self.leaves, self.structure
        for container in queue:
            if type(container) is not tuple and isinstance(container, dict):
                structure += container
                structure += map(type, container)  # 1, 1.0 and True are equal.
                if type(container) is not dict and hasattr(container, "_no_grad"):  # A module's modes.
                    structure += container._training, *container._no_grad  # type: ignore[attr-defined]
                container = container.values()
            for item in container:
                if (kind := type(item)) is Array:
                    leaves.append(item)
                elif kind in _EXACT:
                    structure += len(leaves), kind, item
                elif isinstance(item, CONTAINERS):
                    structure += len(leaves), kind
                    queue.append(item)
                else:
                    structure += len(leaves), kind, self._add_other(item, is_state)
            structure.append(~len(leaves))
        return queue

    def _add_other(self, item: Any, is_state: bool) -> Hashable:
        if isinstance(item, _INEXACT):
            return repr(item)
        if isinstance(item, mx.array) or (isinstance(item, np.ndarray) and not is_state):
            self.leaves.append(item)
            self.is_plain &= type(item) is mx.array
        elif isinstance(item, _IMMUTABLE) or (callable(item) and isinstance(item, Hashable)):
            return item
        elif not is_state or isinstance(item, (np.ndarray, Complex128Array)):
            self.strangers += (item,)
        return None

    def key(self) -> Hashable:
        """What two calls share if one trace serves both: the structure, constants, default dtype and repeats."""
        leaves, repeats = self.leaves, None
        if len(set(map(id, leaves))) < len(leaves):
            repeats = tuple(map(dict(zip(map(id, leaves), count())).get, map(id, leaves)))
        kinds = self._kinds() if any(map(getweakrefcount, leaves)) else None
        return code(default_float()), repeats, kinds, *self.structure

    def _kinds(self) -> Hashable:
        """Which 0-d leaves are no scalars, and how the views in the state lie. Only those have weak references."""
        mutable, related, views = [], [], []
        for place, x in enumerate(self.leaves):
            if getweakrefcount(x):
                if not (x.ndim or is_scalar(x)):
                    mutable.append(place)
                if place < self.state_leaves and (record := record_of(x)) is not None:
                    related.append(place)
                    if type(record) is Link:
                        views.append(place)
        layouts = self._layouts(views, self.homes(related)) if views else ()
        return (layouts, *mutable) if layouts or mutable else None

    def homes(self, places: Iterable[int] | None = None) -> dict[int, int]:
        """For the id of each root that one `Array` of the state covers, the place of that array, if among `places`.

        Other views of such a root are traced with it. A part of an array that is not itself state is traced alone.
        """
        found: dict[int, int] = {}
        for place in range(self.state_leaves) if places is None else places:
            root = root_of(x := self.leaves[place])
            if isinstance(x, Array) and x.nbytes == root.nbytes and (x is root or origin(x)[1].writeable):
                found.setdefault(id(root), place)
        return found

    def _layouts(self, views: list[int], homes: dict[int, int]) -> tuple[Hashable, ...]:
        origins = [(place, *origin(self.leaves[place])) for place in views]
        return tuple((place, homes[id(root)], resolved(layout)) for place, root, layout in origins if id(root) in homes)

    def copies(self) -> list[mx.array]:
        """`values` as new nodes, so that a function may also capture them, as constants.

        A captured module or plain array of the state is surely meant to be traced, so MLX still refuses those.
        """
        has_module = any(map(is_module, self.containers[self.state_containers :]))
        return [
            with_cpu_fallback(contiguous, x)
            if (isinstance(leaf, Array) if place < self.state_leaves else not has_module)
            else x
            for place, (leaf, x) in enumerate(zip(self.leaves, self.values(), strict=True))
        ]

    def values(self) -> list[mx.array]:
        """The leaves, for MLX. A replay runs no Python, so plain ones are `adopted` here."""
        if self.is_plain and not (EXPOSED and mx.array in map(type, self.leaves)):
            return self.leaves
        return [x if type(x) is Array else as_array(x) for x in self.leaves]
