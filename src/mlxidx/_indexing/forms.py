"""Keys with index arrays, as a form that is worked out once, and the integers and arrays that fill it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final, NamedTuple, TypeAlias

import mlx.core as mx

from mlxidx._base.axes import Shape
from mlxidx._indexing import compaction
from mlxidx._indexing.basic import NATIVE_BOUNDS, Basic
from mlxidx._indexing.bounds import Mode
from mlxidx._indexing.facts import INTEGRAL, WATCHED
from mlxidx._indexing.key import Plan, make_plan
from mlxidx._indexing.spec import IndexSpec
from mlxidx._mlx.dtype_patch import code


class Form(NamedTuple):
    """What all keys have in common that differ only in their integers and index arrays."""

    basic: Basic  # As in a `Plan`, with 0 for each integer.
    slots: tuple[int, ...]  # The places of those integers.
    axes: tuple[int, ...]  # The axes that arrays index, once the basic part has been applied.
    order: tuple[int, ...]  # The permutation that then brings them together at `spec.axis`, if one is needed.
    spec: IndexSpec
    is_plain: bool  # Whether `spec` says all.

    def filled(self, integers: Sequence[int]) -> Basic:
        """The basic part with these integers."""
        basic = list(self.basic)
        for slot, integer in zip(self.slots, integers, strict=True):
            basic[slot] = integer
        return tuple(basic)


# A form, its integers, which are in range and count from the front, and its arrays of integers.
Key: TypeAlias = tuple[Form, Sequence[int], Sequence[mx.array]]


@lru_cache(maxsize=1024)
def _form(basic: Basic, axes: tuple[int, ...], ndim: int, spec: IndexSpec) -> Form:
    slots = tuple(place for place, entry in enumerate(basic) if type(entry) is int)
    rest = [axis for axis in range(ndim + basic.count(None) - len(slots)) if axis not in axes]
    order = (*rest[: spec.axis], *axes, *rest[spec.axis :])
    order = () if order == tuple(range(len(order))) else order
    return Form(basic, slots, axes, order, spec, not (basic or order))


def from_plan(plan: Plan, ndim: int, mode: Mode) -> Key:
    """The key of a plan that has arrays, for an array of `ndim` axes. Each mask waits for its count."""
    axes: list[int] = []
    names: list[int] = []
    arrays: list[mx.array] = []
    for array, is_mask, axis, source_axis in plan.indices:
        found = compaction.coordinates(array) if is_mask else (array,)  # Waits.
        axes += range(axis, axis + len(found))
        names += range(source_axis, source_axis + len(found))
        arrays += found
    is_lone_mask = len(plan.indices) == 1 and plan.indices[0].is_mask
    spec = IndexSpec(plan.position, "trusted" if is_lone_mask else mode, distinct=is_lone_mask)
    if names != list(range(spec.axis, spec.axis + len(names))):
        spec = spec._replace(names=tuple(names))
    blank = tuple(0 if type(entry) is int else entry for entry in plan.basic)
    return _form(blank, tuple(axes), ndim, spec), [entry for entry in plan.basic if type(entry) is int], arrays


@lru_cache(maxsize=1024)
def _form_of(pattern: tuple[Any, ...], shape: Shape, mode: Mode) -> tuple[Form, Shape] | None:
    """The form for a `pattern` of `parse`, and the length of each integer's axis. None if the key is not valid."""
    stand_ins = {int: 0, mx.array: mx.array([0])}
    key = tuple(slice(*entry) if type(entry) is tuple else stand_ins.get(entry, entry) for entry in pattern)
    try:
        plan = make_plan(key, shape)
    except (IndexError, ValueError):
        return None
    taken = [entry for entry in plan.basic if entry is not None]
    lengths = tuple(length for entry, length in zip(taken, shape, strict=False) if type(entry) is int)
    return from_plan(plan, len(shape), mode)[0], lengths


# The spec of a key that has nothing but arrays of integers.
LEADING: Final = IndexSpec(0, "raise")
_FIRST_AXIS: Final = _form((), (0,), 1, LEADING)


def parse(key: Any, shape: Shape, mode: Mode = "raise") -> Key | None:
    """A valid key of `Array`s of integers, Python's integers, slices, None and an ellipsis. For any other, None.

    One array must have an axis. `make_plan` serves all other keys, and raises the errors.
    """
    if type(key) is not tuple:
        if type(key) in WATCHED and mode == "raise":
            return (_FIRST_AXIS, (), (key,)) if shape and key.ndim and code(key.dtype) in INTEGRAL else None
        key = (key,)
    pattern: list[Any] = []
    integers, arrays, axes = [], [], 0
    for entry in key:
        kind = type(entry)
        if kind in WATCHED and code(entry.dtype) in INTEGRAL:
            arrays.append(entry)
            pattern.append(mx.array)
            axes += entry.ndim
        elif kind is int:
            integers.append(entry)
            pattern.append(int)
        elif kind is slice and NATIVE_BOUNDS.issuperset(map(type, ends := (entry.start, entry.stop, entry.step))):
            pattern.append(ends)
        elif entry is None or entry is ...:
            pattern.append(entry)
        else:
            return None
    if not axes or (found := _form_of(tuple(pattern), shape, mode)) is None:
        return None
    for place, length in enumerate(found[1]):
        if not -length <= integers[place] < length:
            return None
        integers[place] %= length
    return found[0], integers, arrays
