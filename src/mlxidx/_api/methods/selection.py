"""The methods that pick, place or order entries. NumPy lets their `axis` come by position."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, Unpack, cast

from mlxidx._api import (
    choosing,
    diagonals,
    indexing,
    linear_algebra,
    manipulation,
    products,
    routines,
    searching,
    sorting,
)
from mlxidx._api.at import At
from mlxidx._api.flat import Flat
from mlxidx._api.methods.base import Methods, Options, run
from mlxidx._array.array import Array
from mlxidx._base.promotion import Scalar
from mlxidx._indexing.bounds import ModeName
from mlxidx._mlx.streams import LOCK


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
        out: Any = None,
        mode: ModeName = "raise",
        *,
        fill_value: Scalar | None = None,
        stream: Any = None,
    ) -> Array:
        """Select entries along `axis`, as the function `take` does."""
        return run(indexing.take, self, indices, axis=axis, mode=mode, fill_value=fill_value, out=out, stream=stream)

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
        descending: bool = False,
        **options: Unpack[Options],
    ) -> Array:
        """The indices that sort the array. The sort is stable, which satisfies every `kind`."""
        return run(sorting.argsort, self, axis, kind, order, descending=descending, **options)

    def sort(
        self,
        /,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> None:
        """Sort in place."""
        with LOCK:
            self[...] = sorting.sort(self, operator.index(axis), kind, order, descending=descending)

    def argpartition(
        self,
        /,
        kth: Any,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        **options: Unpack[Options],
    ) -> Array:
        """Indices that partition the array, as the function `partition` describes."""
        return run(sorting.argpartition, self, kth, axis, kind, order, **options)

    def partition(self, /, kth: Any, axis: int = -1, kind: str | None = None, order: None = None) -> None:
        """Partition in place."""
        with LOCK:
            self[...] = sorting.partition(self, kth, operator.index(axis), kind, order)

    def searchsorted(
        self, /, v: Any, side: Literal["left", "right"] = "left", sorter: Any = None, **options: Unpack[Options]
    ) -> Array:
        """Where `v` belongs in this ascending vector."""
        return run(searching.searchsorted, self, v, side=side, sorter=sorter, **options)

    @property
    def flat(self) -> Flat:
        """The elements as a vector in row-major order, to read, write or iterate over."""
        return Flat(cast(Array, self))

    @flat.setter
    def flat(self, values: Any) -> None:
        self.flat[...] = values

    def put(self, /, indices: Any, values: Any, mode: ModeName = "raise") -> None:
        """Write `values`, repeated as needed, at flat positions."""
        indexing.put(self, indices, values, mode=mode)

    def compress(self, /, condition: Any, axis: int | None = None, out: Any = None, *, stream: Any = None) -> Array:
        """The entries along `axis` where the vector `condition` is true."""
        return run(indexing.compress, condition, self, axis, out=out, stream=stream)

    def choose(
        self, /, *choices: Any, mode: Literal["raise", "wrap", "clip"] = "raise", **options: Unpack[Options]
    ) -> Array:
        """For each element, that of the choice with its number. The choices come one by one or as one sequence."""
        return run(choosing.choose, self, choices[0] if len(choices) == 1 else choices, mode=mode, **options)

    def trace(
        self, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, **options: Unpack[Options]
    ) -> Array:
        """The sum of a diagonal of two axes."""
        return run(linear_algebra.trace, self, offset, axis1, axis2, dtype, **options)

    def dot(self, /, b: Any, out: Any = None, *, stream: Any = None) -> Array:
        """NumPy's `dot` with `b`."""
        return run(products.dot, self, b, out, stream=stream)

    def tobytes(self, /, order: str = "C") -> bytes:
        """The elements by rows ("C") or by columns ("F"). Waits for them."""
        return bytes(manipulation.reshape(self, -1, order))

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
