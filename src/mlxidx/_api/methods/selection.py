"""The methods that pick, place or order entries. NumPy lets their `axis` come by position."""

from typing import Any

from mlxidx._api import diagonals, indexing, routines, sorting
from mlxidx._api.install import install_method, method
from mlxidx._api.manipulation import reshape
from mlxidx._array.array import Array


@method
def take(self: Array, /, indices: Any, axis: int | None = None, **options: Any) -> Array:
    """Select entries along `axis`, with the options of the function `take`."""
    return indexing.take(self, indices, axis=axis, **options)


@method
def repeat(self: Array, /, repeats: Any, axis: int | None = None) -> Array:
    """Repeat each entry along `axis`, or of the flattened array."""
    return indexing.repeat(self, repeats, axis=axis)


@method
def argsort(
    self: Array, /, axis: int | None = -1, kind: str | None = None, order: None = None, *, stable: bool | None = None
) -> Array:
    """The indices that sort the array. The sort is stable, which satisfies every `kind`."""
    if order is not None:
        raise ValueError(f"order={order!r} names fields, and arrays have none")
    return sorting.argsort(reshape(self, (-1,))) if axis is None else sorting.argsort(self, axis=axis)


for _function in diagonals.diag, diagonals.diagonal, routines.nonzero:
    install_method(_function.__name__, _function)
