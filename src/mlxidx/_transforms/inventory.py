"""One pass over the state and the arguments of a call. Every compiled call makes it, so it is written for speed."""

from collections.abc import Hashable
from enum import Enum
from itertools import compress, count
from types import EllipsisType, NoneType
from typing import Any, Final
from weakref import getweakrefcount

import mlx.core as mx
import numpy as np

from mlxidx._array.array import Array
from mlxidx._array.complex128 import Complex128Array
from mlxidx._array.families import Link, origin, record_of, resolved, root_of
from mlxidx._array.scalars import is_scalar
from mlxidx._base.convert import as_array
from mlxidx._base.device import Device
from mlxidx._base.dtypes import Complex128, default_float
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._transforms.trees import CONTAINERS, is_module

# Equal ones may differ, as 0.0 and -0.0 do, and NaN does not equal itself.
_INEXACT: Final = float, complex, np.inexact
_IMMUTABLE: Final = (
    *(NoneType, int, str, bytes, range, EllipsisType, Enum, np.generic),
    *(np.dtype, mx.Dtype, Complex128, Device),
)


class Inventory:
    """The arrays and containers in some state and arguments, those of the state first."""

    __slots__ = ("containers", "is_plain", "leaves", "state_containers", "state_leaves", "strangers", "structure")

    def __init__(self, state: tuple[Any, ...], arguments: tuple[Any, ...]) -> None:
        self.leaves: list[Any] = []
        self.containers: list[Any] = []
        # All that a trace may depend on, apart from shapes and dtypes.
        self.structure: list[Any] = []
        # What could change unseen: arguments that are neither arrays nor constants, and state that NumPy holds.
        self.strangers: list[Any] = []
        # Whether MLX can read every leaf as it is.
        self.is_plain = True
        self._add(state, is_state=True)
        self.state_leaves, self.state_containers = len(self.leaves), len(self.containers)
        self._add(arguments, is_state=False)

    def _add(self, root: tuple[Any, ...], is_state: bool) -> None:
        queue: list[Any] = [root]
        leaves, structure = self.leaves, self.structure
        for container in queue:
            structure.append(type(container))
            if isinstance(container, dict):
                structure += container
                if type(container) is not dict and hasattr(container, "_no_grad"):  # A module's modes.
                    structure += container._training, *container._no_grad  # type: ignore[attr-defined]
                container = container.values()
            for item in container:
                if type(item) is Array:
                    leaves.append(item)
                    continue
                structure.append(len(leaves))
                if isinstance(item, CONTAINERS):
                    queue.append(item)
                else:
                    structure.append(self._add_other(item, is_state))
            structure.append(~len(leaves))
        self.containers += queue

    def _add_other(self, item: Any, is_state: bool) -> tuple[Any, ...]:
        if isinstance(item, mx.array) or (isinstance(item, np.ndarray) and not is_state):
            self.leaves.append(item)
            self.is_plain &= type(item) is mx.array
            return (type(item),)
        if isinstance(item, _INEXACT):
            return type(item), repr(item)
        if isinstance(item, _IMMUTABLE) or (callable(item) and isinstance(item, Hashable)):
            return type(item), item
        if not is_state or isinstance(item, (np.ndarray, Complex128Array)):
            self.strangers.append(item)
        return (type(item),)

    def key(self) -> Hashable:
        """What two calls share if one trace serves both: the structure, constants, default dtype and repeats."""
        ids = list(map(id, self.leaves))
        repeats = () if len(set(ids)) == len(ids) else tuple(map(dict(zip(ids, count())).get, ids))
        mutable, views = [], []
        # An array without a weak reference is no view, and if 0-d a scalar.
        for place in compress(count(), map(getweakrefcount, self.leaves)):
            if not ((x := self.leaves[place]).ndim or is_scalar(x)):
                mutable.append(place)
            if place < self.state_leaves and type(record_of(x)) is Link:
                views.append(place)
        return (
            tuple(self.structure),
            code(default_float()),
            repeats,
            tuple(mutable),
            (views and self._layouts(views)) or None,
        )

    def homes(self) -> dict[int, int]:
        """For the id of each root that one `Array` of the state covers, the place of that array.

        Other views of such a root are traced with it. A part of an array that is not itself state is traced alone.
        """
        found: dict[int, int] = {}
        for place, x in enumerate(self.leaves[: self.state_leaves]):
            root = root_of(x)
            if isinstance(x, Array) and x.nbytes == root.nbytes and (x is root or origin(x)[1].writeable):
                found.setdefault(id(root), place)
        return found

    def _layouts(self, views: list[int]) -> Hashable:
        homes = self.homes()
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
        """The leaves, for MLX."""
        return self.leaves if self.is_plain else [x if type(x) is Array else as_array(x) for x in self.leaves]
