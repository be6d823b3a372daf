"""Sorting, and selection without a sort. NaN comes last in either direction."""

import operator
from collections.abc import Callable
from typing import Any, Final, Literal, TypeVar

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from mlxidx._base.axes import single_axis
from mlxidx._boundary.markers import ArrayLike, Unconverted
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._kernels.sort_plan import SortPlan
from mlxidx._ops.ordering.dispatch import arrange

A = TypeVar("A", mx.array, NDArray[Any])

_SORTS: Final = "quicksort", "mergesort", "heapsort", "stable"
_SELECTIONS: Final = ("introselect",)


def _lines(x: A, axis: int | None) -> tuple[A, int]:
    return (x.reshape(x.size), 0) if axis is None else (x, single_axis(axis, x.ndim))


def _check_method(kind: object, kinds: tuple[str, ...], order: object) -> None:
    if kind is not None and kind not in kinds:
        raise ValueError(f"kind must be one of {', '.join(map(repr, kinds))}, not {kind!r}")
    if order is not None:
        raise ValueError(f"order={order!r} names fields, and arrays have none")


def _sort_plan(
    x: A, /, axis: int | None = -1, kind: Any = None, order: Any = None, descending: Any = False, stable: Any = None
) -> tuple[A, int, SortPlan]:
    _check_method(kind, _SORTS, order)
    x, axis = _lines(x, axis)
    return x, axis, SortPlan(bool(descending))


def _partition_plan(
    x: A, /, kth: Any, axis: int | None = -1, kind: Any = None, order: Any = None, descending: Any = False
) -> tuple[A, int, SortPlan]:
    _check_method(kind, _SELECTIONS, order)
    x, axis = _lines(x, axis)
    places, length = np.asarray(kth), x.shape[axis]  # Waits.
    if places.dtype.kind == "b":
        raise ValueError(f"kth must hold integers, and {kth!r} holds booleans")
    if places.dtype.kind not in "iu":
        raise TypeError(f"kth must hold integers, not {places.dtype}")
    if places.ndim > 1:
        raise ValueError(f"kth must be an integer or a vector of them, but its shape is {places.shape}")
    pivots = places.ravel().tolist() if x.size else []
    for place in pivots:
        if not -length <= place < length:
            raise ValueError(f"kth(={place}) out of bounds ({length})")
    return x, axis, SortPlan(bool(descending), pivots=tuple(sorted({place % length for place in pivots})))


def _top_plan(
    x: A, k: int, /, axis: int | None = -1, mode: Any = "largest", sorted: Any = True
) -> tuple[A, int, SortPlan]:
    if mode not in ("largest", "smallest"):
        raise ValueError(f"mode must be 'largest' or 'smallest', not {mode!r}")
    x, axis = _lines(x, axis)
    k = operator.index(k)
    if k < 0 or (k > x.shape[axis] and x.size):
        raise ValueError(f"k(={k}) is out of bounds: it must be from 0 to {x.shape[axis]}, the length of axis {axis}")
    return x, axis, SortPlan(mode == "largest", kept=min(k, x.shape[axis]))


def _on_host(read: Callable[..., tuple[Any, int, SortPlan]], result: int | slice) -> Callable[..., Any]:
    """The code for complex128, which gives `result` of the values and the indices."""

    def counterpart(x: Any, /, *args: Any, **options: Any) -> Any:
        x, axis, plan = read(np.asarray(x), *args, **options)
        # Reversing an ascending sort would put NaN first.
        indices = np.argsort(-x if plan.descending else x, axis, stable=True)
        indices = indices[(slice(None),) * axis + (slice(plan.kept),)]
        return (np.take_along_axis(x, indices, axis), indices)[result]

    return counterpart


def _values(x: mx.array, axis: int, plan: SortPlan) -> mx.array:
    return arrange(x, axis, plan._replace(indices=False))[0]


def _indices(x: mx.array, axis: int, plan: SortPlan) -> mx.array:
    return arrange(x, axis, plan._replace(values=False))[0]


@recorded
@public
@complex128_by(_on_host(_sort_plan, 1))
def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> mx.array:
    """The indices that sort `x`. The arguments and errors are those of `sort`.

    Example:
        >>> xp.argsort([2, 7, 2], descending=True).tolist()
        [1, 0, 2]
    """
    return _indices(*_sort_plan(x, axis, kind, order, descending))


@recorded
@public
@complex128_by(_on_host(_sort_plan, 0))
def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> mx.array:
    """A sorted copy. The sort is always stable, and NaN comes last in either direction.

    Args:
        x: The array to sort.
        axis: The axis to sort along, or None to flatten `x`.
        kind: Any of NumPy's. It changes nothing.
        order: Must be None, since arrays have no fields.
        descending: Whether the greatest comes first.
        stable: Changes nothing.

    Raises:
        ValueError: `axis` is out of range, `kind` is unknown, or `order` is given.

    Example:
        >>> xp.sort([2.0, xp.nan, 7.0], descending=True).tolist()
        [7.0, 2.0, nan]
    """
    return _values(*_sort_plan(x, axis, kind, order, descending))


@public
@complex128_by(_on_host(_partition_plan, 1))
def argpartition(
    x: ArrayLike,
    /,
    kth: Unconverted,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    descending: bool = False,
) -> mx.array:
    """The indices that partition `x`. The arguments and errors are those of `partition`.

    Example:
        >>> xp.argpartition([30, 10, 20], 1)[1].item()
        2
    """
    return _indices(*_partition_plan(x, kth, axis, kind, order, descending))


@public
@complex128_by(_on_host(_partition_plan, 0))
def partition(
    x: ArrayLike,
    /,
    kth: Unconverted,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    descending: bool = False,
) -> mx.array:
    """A copy in which each place in `kth` holds what a sort would put there, with no later value before it.

    The order between those places is unspecified, and differs between devices.

    Args:
        x: The array to partition.
        kth: A place or a vector of places. A negative one counts from the end.
        axis: The axis to partition along, or None to flatten `x`.
        kind: None or "introselect". It changes nothing.
        order: Must be None, since arrays have no fields.
        descending: Whether the greatest come first.

    Raises:
        TypeError: `kth` holds floats.
        ValueError: `kth` or `axis` is out of range, `kind` is unknown, or `order` is given.

    Example:
        >>> xp.partition([30, 10, 20], 1).tolist()
        [10, 20, 30]
    """
    return _values(*_partition_plan(x, kth, axis, kind, order, descending))


@recorded
@public
@complex128_by(_on_host(_top_plan, slice(None)))
def top_k(
    x: ArrayLike,
    k: int,
    /,
    *,
    axis: int | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
    sorted: bool = True,
) -> tuple[mx.array, mx.array]:
    """The `k` largest or smallest values along an axis, and their indices.

    They are the first `k` of a stable sort: of equal values the first wins, and NaN is taken last in either mode.

    Args:
        x: The array to select from.
        k: How many to keep.
        axis: The axis to select along, or None to flatten `x`.
        mode: "largest" or "smallest".
        sorted: Changes nothing, since the result is always sorted.

    Raises:
        ValueError: `k` is negative or exceeds the length of the axis, `axis` is out of range, or `mode` is unknown.

    Example:
        >>> values, indices = xp.top_k([2, 9, 2, 1], 2)
        >>> values.tolist(), indices.tolist()
        ([9, 2], [1, 0])
    """
    values, indices = arrange(*_top_plan(x, k, axis, mode))
    return values, indices
