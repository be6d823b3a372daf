"""The arrays of a call that share memory, and writes that must reach the caller's."""

from collections.abc import Callable, Sequence
from itertools import filterfalse
from threading import get_ident
from typing import Any, TypeAlias
from weakref import getweakrefcount

import mlx.core as mx
import numpy as np

from mlxidx._array import views
from mlxidx._array.array import Array
from mlxidx._array.families import is_alone, origin, resolved, root_of
from mlxidx._array.overlap import ViewTable
from mlxidx._array.write_queue import overwrite_each
from mlxidx._base.convert import to_numpy
from mlxidx._mlx.streams import LOCK, with_cpu_fallback
from mlxidx._mlx.threads import MAIN_THREAD
from mlxidx._mlx.traces import TRACES
from mlxidx._mlx.tracing import schedule
from mlxidx._transforms.inventory import Inventory

Picker: TypeAlias = Callable[[Sequence[Any]], Sequence[Any]]


def _overlap(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray):
        return np.shares_memory(a, b)
    if not (a.size and b.size):
        return False
    root, layout = origin(a)
    table = ViewTable(root.nbytes)
    table.add(a, resolved(layout))
    return bool(table.overlapping(resolved(origin(b)[1])))


def _root_id(x: Any) -> int | None:
    return None if isinstance(x, np.ndarray) else id(root_of(x))


def _require_writeable(call: Inventory, targets: Sequence[Any]) -> None:
    """Refuse writes that the caller's arrays cannot take, or that the function would have seen through another."""
    by_root: dict[int | None, list[int]] = {}
    for place, x in enumerate(call.leaves):
        if getweakrefcount(x) or type(x) is not Array:  # Any other is no view and has none.
            by_root.setdefault(_root_id(x), []).append(place)
    homes = None
    for x in targets:
        if not (x.flags if isinstance(x, np.ndarray) else origin(x)[1]).writeable:
            raise ValueError(f"the function writes to an array of shape {x.shape}, which is read-only; pass a copy")
        if len(places := by_root.get(root := _root_id(x), ())) < 2:
            continue
        homes = call.homes() if homes is None else homes
        first = next(place for place in places if call.leaves[place] is x)
        for other in places:
            is_traced_with_root = root in homes and max(first, other) < call.state_leaves
            if call.leaves[other] is not x and not is_traced_with_root and _overlap(x, call.leaves[other]):
                raise ValueError(
                    f"the function writes to an array of shape {x.shape} that shares memory with another of its "
                    "arguments or state; pass a copy of one, or pass the whole array and slice it in the function"
                )


def write_back(call: Inventory, pick: Picker, values: Sequence[mx.array], is_due: bool) -> None:
    """Store `values` in the leaves that `pick` gives, and so in their views.

    With `is_due`, start the work that has gathered. The queue of writes would count each array, and so evaluate
    a large state at every call.
    """
    targets = pick(call.leaves)
    with LOCK:
        is_usual = call.is_plain and not TRACES and get_ident() == MAIN_THREAD
        # Those that need more than a new value.
        others = [*filterfalse(is_alone, filter(getweakrefcount, targets))] if is_usual else targets
        if others:
            _require_writeable(call, others)
            rest = dict(zip(map(id, targets), values, strict=False))
            for x in others:
                if isinstance(x, np.ndarray):
                    x[...] = to_numpy(rest.pop(id(x)), "a write to a NumPy argument")  # Waits.
                else:
                    store(x, rest.pop(id(x)))
            targets, values = [x for x in targets if id(x) in rest], list(rest.values())
        if targets:
            overwrite_each(targets, values)
            if is_due:
                schedule(*targets)


def store(x: Array | mx.array, value: mx.array) -> None:
    """`x[...] = value`, for a value of its shape and dtype."""
    with_cpu_fallback(views.assign, x, (), value)
