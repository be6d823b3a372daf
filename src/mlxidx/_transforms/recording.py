"""What a function did to Python's objects while it was traced, in a form that each later call can repeat.

MLX repeats only the arithmetic. The result's structure, the arrays that were written and the containers that were
changed are noted here, as places in a pool: the call's arrays, its containers, MLX's outputs, and then the rest.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import count
from operator import delitem, is_not, itemgetter, setitem
from threading import get_ident
from typing import Any, Final, TypeAlias

import mlx.core as mx

from mlxidx._array.array import Array, wrap
from mlxidx._array.scalars import as_mutable, is_scalar
from mlxidx._base.convert import as_array
from mlxidx._indexing import facts
from mlxidx._mlx.donation import release_for_update
from mlxidx._mlx.memory import MAX_BYTES
from mlxidx._mlx.shapeless import is_shapeless
from mlxidx._mlx.threads import MAIN_THREAD
from mlxidx._mlx.traces import TRACES
from mlxidx._transforms import aliases
from mlxidx._transforms.assumptions import Assumptions
from mlxidx._transforms.evidence import Judges
from mlxidx._transforms.inventory import Inventory
from mlxidx._transforms.trees import ARRAYS, CONTAINERS, Function, children, is_module, maker, refuse_hidden

# A section of the pool, and a place in it.
_Place: TypeAlias = tuple[int, int]
_GIVEN, _OUTPUT, _CONSTANT, _BUILT = range(4)
_ABSENT: Final = object()
_CALLS_PER_FLUSH: Final = 256


class Draft:
    """A recording under way. `given` has the place of each object that stands for one of the caller's."""

    def __init__(self, given: dict[int, int]) -> None:
        self.places: dict[int, _Place] = {key: (_GIVEN, place) for key, place in given.items()}
        self._alive: list[Any] = []  # So that no id is used twice.
        self.arrays: list[Any] = []
        self.constants: list[Any] = []
        self.built: list[tuple[Function, list[_Place]]] = []
        self.stores: list[tuple[int, Any, _Place]] = []
        self.deletions: list[tuple[int, Any]] = []
        # A module keeps an attribute among its items only while that is an array or a container. These have moved.
        self.moved: list[tuple[int, Any, Any]] = []

    def place_of(self, value: Any) -> _Place:
        """Where a call will find its own counterpart of `value`."""
        if id(value) not in self.places:
            self._alive.append(value)
            if isinstance(value, CONTAINERS):
                self.built.append((maker(value), list(map(self.place_of, children(value)))))
                self.places[id(value)] = _BUILT, len(self.built) - 1
            else:
                section, items = (_OUTPUT, self.arrays) if isinstance(value, ARRAYS) else (_CONSTANT, self.constants)
                self.places[id(value)] = section, len(items)
                items.append(value)
        return self.places[id(value)]

    def compare(self, place: int, container: Any, before: Any) -> None:
        """Note how a list or dict differs from `before`, a plain copy of it."""
        if isinstance(container, dict):
            self.deletions += [(place, key) for key in before if key not in container]
            if is_module(container):
                self.moved += [(place, key, vars(container).get(key, _ABSENT)) for key in container.keys() ^ before]
            changed = [(key, item) for key, item in container.items() if item is not before.get(key, _ABSENT)]
            self.stores += [(place, key, self.place_of(item)) for key, item in changed]
        elif len(container) != len(before) or any(map(is_not, container, before)):
            self.stores.append((place, slice(None), self.place_of(list(container))))


def _picker(places: Sequence[int]) -> aliases.Picker:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


class Recording:
    """How to finish a call from MLX's outputs. It holds no array."""

    def __init__(
        self,
        call: Inventory,
        draft: Draft,
        result: Any,
        written: dict[int, mx.array],
        judges: Judges,
        assumptions: Assumptions,
        due: list[mx.array],
        out: list[mx.array],
    ) -> None:
        """Append to `out` the arrays that MLX is to compute. `written` has new values by the place of their leaf."""
        self._judges = judges
        self.assumptions = assumptions
        # The places of the leaves that the checks may look at.
        self.checked: Sequence[int] = ()
        result_place = draft.place_of(result)
        starts = [0, len(call.leaves) + len(call.containers)]
        starts.append(starts[-1] + len(draft.arrays))
        starts.append(starts[-1] + len(draft.constants))

        def index(place: _Place) -> int:
            return starts[place[0]] + place[1]

        self._result = index(result_place)
        self._due = (len(out), len(due))
        out += due
        self._new = slice(len(out), len(out) + len(draft.arrays))
        self._has_known_sizes = not is_shapeless() and all(x.nbytes <= MAX_BYTES for x in draft.arrays)
        self._mutable = [starts[_OUTPUT] + n for n, x in enumerate(draft.arrays) if not (x.ndim or is_scalar(x))]
        ranges = [] if is_shapeless() else enumerate(map(facts.known_range, draft.arrays), starts[_OUTPUT])
        self._ranges = [(place, found) for place, found in ranges if found]
        # What the function gives back or stores, apart from arrays and containers.
        self.constants = list(map(refuse_hidden, draft.constants))
        self._built = [(make, _picker(list(map(index, places)))) for make, places in draft.built]
        self._deletions, self._moved = draft.deletions, draft.moved
        self._keys = [key for _, key, _ in draft.stores]
        self._changed = _picker([place for place, _, _ in draft.stores])
        self._stored = _picker([index(place) for _, _, place in draft.stores])
        self._written = _picker(list(written)) if written else None
        self._calls = count(1)
        out += [*map(as_array, draft.arrays), *written.values()]

    def finish(self, call: Inventory, outputs: list[mx.array]) -> Any:
        """Judge the checks, make the function's changes to the caller's objects, and return its result."""
        self._judges.judge(call.judged, outputs)  # Waits, if there are checks.
        new: Iterable[Any] = outputs[self._new]
        if self._has_known_sizes and not TRACES and get_ident() == MAIN_THREAD:
            for x in new:  # All that `wrap` would do, in a third of the time.
                x.__class__ = Array
        else:
            new = map(wrap, new)
        pool: list[Any] = [*call.leaves, *call.containers, *new, *self.constants]
        if self._written:
            values = outputs[self._new.stop :]
            aliases.write_back(call, self._written, values, next(self._calls) % _CALLS_PER_FLUSH == 0)
        first, count = self._due
        for _ in range(count):  # Only now has the caller let go of the old values.
            release_for_update(outputs.pop(first))  # Waits. If they stayed in the list, their memory would add up.
        for place, found in self._ranges:
            facts.note(pool[place], *found)
        for place in self._mutable:
            as_mutable(pool[place])
        for make, items in self._built:
            pool.append(make(items(pool)))
        for place, key in self._deletions:
            delitem(pool[place], key)
        for place, key, value in self._moved:
            if value is _ABSENT:
                vars(pool[place]).pop(key, None)
            else:
                vars(pool[place])[key] = value
        if self._keys:
            deque(map(setitem, self._changed(pool), self._keys, self._stored(pool)), 0)
        return pool[self._result]
