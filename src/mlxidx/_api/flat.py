"""`x.flat`: an array read and written as a vector in row-major order."""

import operator
from collections.abc import Iterator
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._api import creation, indexing, routines
from mlxidx._api.interchange import asarray
from mlxidx._array.array import Array, counted
from mlxidx._mlx.shapeless import is_shapeless


def _only_entry(key: Any) -> Any:
    if isinstance(key, tuple):
        if len(key) != 1:
            raise IndexError(f"flat has 1 axis, but got {len(key)} indices")
        (key,) = key
    if key is None or isinstance(key, (bool, np.bool_)):
        raise IndexError(f"flat takes integers, slices and arrays, not {key!r}")
    return slice(None) if key is ... else key


class Flat:
    """`x.flat`. A read gives a copy, and a write repeats its values as `put` does. Iteration starts anew each time."""

    __slots__ = ("base",)

    def __init__(self, base: Array) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Array]:
        return counted(self.base, map(self.base.__getitem__, np.ndindex(self.base.shape)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.copy(), dtype, copy=copy)  # Waits.

    def __eq__(self, other: object) -> Array:  # type: ignore[override]
        return self.copy() == other

    def __ne__(self, other: object) -> Array:  # type: ignore[override]
        return self.copy() != other

    def copy(self) -> Array:
        """The elements as a new vector."""
        return self.base.flatten()

    def _element(self, position: Any) -> tuple[int, ...]:
        if not -len(self) <= position < len(self):
            raise IndexError(f"index {position} is out of bounds for size {len(self)}")
        rest, key = operator.index(position) % len(self), []
        for length in reversed(self.base.shape):
            rest, index = divmod(rest, length)
            key.append(index)
        return tuple(reversed(key))

    def __getitem__(self, key: Any, /) -> Array:
        key = _only_entry((key or ...) if isinstance(key, tuple) else key)
        if isinstance(key, (int, np.integer)) and not is_shapeless():
            return self.base[self._element(key)]
        picked = self.base.reshape(-1)[key]
        return picked.copy() if isinstance(key, slice) else picked

    def __setitem__(self, key: Any, value: Any, /) -> None:
        key = _only_entry(key)
        if isinstance(key, (int, np.integer)) and not is_shapeless():
            self.base[self._element(key)] = value
        else:
            indexing.put(self.base, self._positions(key), value.copy() if isinstance(value, Flat) else value)

    def _positions(self, key: Any) -> Any:
        if isinstance(key, slice):
            return creation.arange(*key.indices(len(self)))
        index = asarray(key)
        if index.dtype == mx.bool_:
            if index.shape != (len(self),):
                raise IndexError(f"a mask for flat must have shape {(len(self),)}, not {index.shape}")
            return routines.flatnonzero(index)  # Waits.
        return key
