"""The methods that pick, place or order entries. NumPy lets their `axis` come by position."""

from collections.abc import Sequence
from typing import Any, Unpack

from mlxidx._api import (
    diagonals,
    indexing,
    manipulation,
    routines,
    sorting,
)
from mlxidx._api.at import At
from mlxidx._api.methods.base import Methods, Options, run
from mlxidx._array.array import Array
from mlxidx._base.promotion import Scalar
from mlxidx._indexing.bounds import ModeName


class Selecting(Methods):
    """The methods that pick, place or order entries."""

    __slots__ = ()

    @property
    def at(self) -> At:
        """Reads and out-of-place updates, as in `x.at[key].add(values)`."""
        return At(self)

    def take(
        self,
        /,
        indices: Any,
        axis: int | None = None,
        *,
        mode: ModeName = "raise",
        fill_value: Scalar | None = None,
        **options: Unpack[Options],
    ) -> Array:
        """Select entries along `axis`, as the function `take` does."""
        return run(indexing.take, self, indices, axis=axis, mode=mode, fill_value=fill_value, **options)

    def repeat(self, /, repeats: Any, axis: int | None = None, **options: Unpack[Options]) -> Array:
        """Repeat each entry along `axis`, or of the flattened array."""
        return run(indexing.repeat, self, repeats, axis=axis, **options)

    def argsort(
        self,
        /,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        **options: Unpack[Options],
    ) -> Array:
        """The indices that sort the array. The sort is stable, which satisfies every `kind`."""
        if order is not None:
            raise ValueError(f"order={order!r} names fields, and arrays have none")
        x, axis = (manipulation.reshape(self, (-1,)), 0) if axis is None else (self, axis)
        return run(sorting.argsort, x, axis=axis, **options)

    def diag(self, /, k: int = 0, **options: Unpack[Options]) -> Array:
        """Put a vector on diagonal `k` of a new matrix, or view diagonal `k` of a matrix, read-only."""
        return run(diagonals.diag, self, k, **options)

    def diagonal(self, /, offset: int = 0, axis1: int = 0, axis2: int = 1, **options: Unpack[Options]) -> Array:
        """View a diagonal of two axes, read-only."""
        return run(diagonals.diagonal, self, offset, axis1, axis2, **options)

    def nonzero(
        self, /, *, size: int | None = None, fill_value: int | Sequence[int] | None = None, **options: Unpack[Options]
    ) -> tuple[Array, ...]:
        """The indices of the nonzero elements, as the function `nonzero` gives them."""
        return run(routines.nonzero, self, size=size, fill_value=fill_value, **options)
