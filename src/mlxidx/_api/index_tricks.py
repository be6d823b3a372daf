"""NumPy's makers of index arrays and grids, and `r_` and `c_`, which join what stands between their brackets."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, Literal, overload

import mlx.core as mx
import numpy as np

from mlxidx._api import creation, data_types, manipulation, routines
from mlxidx._api.flat import Flat
from mlxidx._api.interchange import asarray
from mlxidx._api.joining import promoted
from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.axes import Shape, as_shape
from mlxidx._boundary.any_size import reads_sizes

# These hold no array, so NumPy's serve as they are.
index_exp: Final = np.index_exp
iterable: Final = np.iterable
ndindex: Final = np.ndindex
s_: Final = np.s_


def ndenumerate(arr: Any) -> Iterator[tuple[Shape, Array]]:
    """Each index with its element, in row-major order."""
    x = asarray(arr)
    return zip(np.ndindex(x.shape), Flat(x), strict=True)


def _counts_points(span: slice) -> bool:
    return isinstance(span.step, (complex, np.complexfloating))


def _points(span: slice, dtype: Any = None) -> Array:
    """The values of a slice. An imaginary step gives their number, and they then include the stop."""
    start = 0 if span.start is None else span.start
    if _counts_points(span):
        return creation.linspace(start, span.stop, int(abs(span.step)), dtype=dtype)
    if span.stop is None:  # `r_[5:]` counts up to 5, as `arange(5)` does.
        return creation.arange(span.start, step=1 if span.step is None else span.step, dtype=dtype)
    return creation.arange(start, span.stop, 1 if span.step is None else span.step, dtype)


def _grid(vectors: Sequence[Array], sparse: bool) -> Any:
    grids = creation.meshgrid(*vectors, sparse=sparse, indexing="ij")
    return grids if sparse else manipulation.stack(grids)


def _slices_as_grid(key: Any, sparse: bool) -> Any:
    spans = key if isinstance(key, tuple) else (key,)
    if not spans or not all(isinstance(span, slice) for span in spans):
        raise TypeError(f"a grid takes one slice for each axis, not {key!r}")
    dtype = data_types.result_type(*map(_points, spans))
    vectors = [_points(span, dtype) for span in spans]
    return _grid(vectors, sparse) if isinstance(key, tuple) else vectors[0]


class _DenseGrid:
    """`mgrid[0:3, 0:1:5j]` stacks the coordinates of a grid. An imaginary step counts points, both ends included."""

    def __getitem__(self, key: slice | tuple[slice, ...], /) -> Array:
        return _slices_as_grid(key, sparse=False)


class _OpenGrid:
    """Like `mgrid`, but it gives one array for each axis, and they broadcast to the grid."""

    @overload
    def __getitem__(self, key: slice, /) -> Array: ...
    @overload
    def __getitem__(self, key: tuple[slice, ...], /) -> tuple[Array, ...]: ...
    def __getitem__(self, key: Any, /) -> Any:
        return _slices_as_grid(key, sparse=True)


mgrid: Final = _DenseGrid()
ogrid: Final = _OpenGrid()


@overload
def indices(dimensions: Sequence[int], dtype: Any = int, sparse: Literal[False] = False) -> Array: ...
@overload
def indices(dimensions: Sequence[int], dtype: Any = int, *, sparse: Literal[True]) -> tuple[Array, ...]: ...
def indices(dimensions: Sequence[int], dtype: Any = int, sparse: bool = False) -> Array | tuple[Array, ...]:
    """The index along each axis of every element: stacked, or with `sparse` as arrays that broadcast."""
    vectors = [creation.arange(length, dtype=dtype) for length in as_shape(dimensions)]
    return _grid(vectors, sparse) if vectors or sparse else creation.zeros(0, dtype)


class _Joiner:
    """`r_[x, 0, 1:4]` joins arrays, numbers and slices along the first axis, and `c_` joins them as columns.

    A leading string "axis,ndmin,place" names the axis, the least number of axes, and where among them an item's own go.
    """

    def __init__(self, *settings: int) -> None:
        self._settings = settings

    def _read(self, directive: str) -> tuple[int, ...]:
        try:
            given = tuple(map(int, directive.split(",", 2)))
        except ValueError:
            raise ValueError(f"the directive {directive!r} is not supported; give 1 to 3 integers") from None
        return given + self._settings[len(given) :]

    def __getitem__(self, key: Any, /) -> Array:
        items = key if isinstance(key, tuple) else (key,)
        axis, ndmin, place = self._settings
        if items and isinstance(items[0], str):
            (axis, ndmin, place), items = self._read(items[0]), items[1:]
        if any(isinstance(item, str) for item in items):
            raise ValueError("a directive must be the first item")
        parts = []
        for item, x in zip(items, promoted([_points(x) if isinstance(x, slice) else x for x in items]), strict=True):
            if isinstance(item, slice) and x.dtype in (mx.float64, dtypes.complex128):
                x = _points(item, x.dtype)  # With all its digits.
            if (missing := ndmin - x.ndim) > 0:
                before = place if place >= 0 else place + missing + 1
                x = x.reshape((1,) * before + x.shape + (1,) * (missing - before))
            parts.append(x)
        return manipulation.concat(parts, axis=axis)


r_: Final = _Joiner(0, 1, -1)
c_: Final = _Joiner(-1, 2, 0)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The key of the main diagonal of an array with `ndim` axes of length `n`."""
    return (creation.arange(operator.index(n)),) * ndim


@reads_sizes
def diag_indices_from(arr: Any) -> tuple[Array, ...]:
    """The key of the main diagonal of `arr`."""
    shape = asarray(arr).shape
    if len(shape) < 2 or len(set(shape)) > 1:
        raise ValueError(f"a main diagonal needs 2 or more axes of equal length, not shape {shape}")
    return diag_indices(shape[0], len(shape))


def _matrix_shape(arr: Any) -> Shape:
    if len(shape := asarray(arr).shape) != 2:
        raise ValueError(f"a triangle needs 2 axes, not shape {shape}")
    return shape


@reads_sizes
def tril_indices_from(arr: Any, k: int = 0) -> tuple[Array, ...]:
    """The rows and columns of the matrix `arr` on and below diagonal `k`."""
    rows, columns = _matrix_shape(arr)
    return routines.tril_indices(rows, k, columns)


@reads_sizes
def triu_indices_from(arr: Any, k: int = 0) -> tuple[Array, ...]:
    """The rows and columns of the matrix `arr` on and above diagonal `k`."""
    rows, columns = _matrix_shape(arr)
    return routines.triu_indices(rows, k, columns)


def mask_indices(n: int, mask_func: Callable[[Array, Any], Any], k: Any = 0) -> tuple[Array, ...]:
    """The indices that `mask_func(ones((n, n), int), k)` leaves nonzero. Waits for their number."""
    return routines.nonzero(mask_func(creation.ones((n, n), int), k))
