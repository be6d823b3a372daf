"""Running a function once on tracers in place of its state and arguments, and recording what it does."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from operator import is_
from typing import Any

import mlx.core as mx

from mlxidx._array.array import Array
from mlxidx._array.export import sharing_resumed
from mlxidx._array.families import Link, detached, record_of, root_of
from mlxidx._array.write_queue import overwrite
from mlxidx._mlx.objects import mlx_copy, unwrap
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.traces import Trace, Transform, tracing
from mlxidx._transforms.aliases import store
from mlxidx._transforms.assumptions import Assumptions, Trust, examples_of
from mlxidx._transforms.evidence import Judges, origins_of
from mlxidx._transforms.inventory import Inventory
from mlxidx._transforms.recording import Draft, Recording
from mlxidx._transforms.trees import CONTAINERS, Function, children, contents, is_module, like, maker, refill
from mlxidx._transforms.undeclared import watching


def with_owner(fun: Function) -> tuple[Function, tuple[Any, ...]]:
    """`fun`, and arguments to put first. A module, or the module of a method, is one, so its parameters are traced."""
    if is_module(fun):
        return lambda module, /, *args, **kwargs: module(*args, **kwargs), (fun,)
    if is_module(owner := getattr(fun, "__self__", None)) and hasattr(fun, "__func__"):
        return fun.__func__, (owner,)
    return fun, ()


def _move_back(module: Any, before: dict[str, Any]) -> None:
    """Undo the changes of attributes to or from an array, which `Recording.finish` makes if the call succeeds."""
    refill(vars(module), before | {key: value for key, value in vars(module).items() if key not in module})


class _StandIns:
    """What the function sees for each of the caller's objects.

    State is traced in place, since the function reaches it by any route. Arguments are copied, so that an array which
    the function also captures is not taken for the argument of later calls.
    """

    def __init__(self, call: Inventory, tracers: Sequence[mx.array], trace: Trace, undo: ExitStack) -> None:
        self._call = call
        self._of: dict[int, Any] = {}
        # For each leaf that may be written: the root that a write reaches.
        self._roots: dict[int, mx.array] = {}
        homes = call.homes()
        for place, (x, tracer) in enumerate(zip(call.leaves, tracers, strict=True)):
            if id(x) in self._of:
                continue
            root = root_of(x)
            is_state = place < call.state_leaves
            if is_state and id(root) not in homes and isinstance(x, Array) and type(link := record_of(x)) is Link:
                # A part of an array that is no state. The function may have captured it, so it too is traced in place.
                self._of[id(x)] = self._roots[place] = x
                trace.own.add(id(x))
                undo.enter_context(detached(x, link))
                undo.callback(setattr, x, "__class__", type(x))  # It may share its memory with an ndarray.
                undo.callback(overwrite, [(x, mlx_copy(x), False)])
                x.__class__ = Array
                overwrite([(x, unwrap(tracer), False)])
                continue
            if not is_state or id(root) not in homes:
                self._of[id(x)] = self._roots[place] = like(x, unwrap(tracer))
                continue
            self._of[id(x)] = x
            if not x.size:  # No write reaches it, but under `shapeless` it stands for longer arrays too.
                undo.callback(overwrite, [(x, unwrap(x), False)])
                overwrite([(x, tracer, False)])
            if homes[id(root)] == place:
                self._roots[place] = root
                trace.own.add(id(root))
                undo.enter_context(sharing_resumed(root))
                undo.callback(store, root, unwrap(root))
                if x is not root:  # A write through a view builds on the root's old value.
                    store(root, with_cpu_fallback(mx.zeros, root.shape, root.dtype))
                store(x, tracer)
        trace.written.clear()

        for module in filter(is_module, call.containers):
            undo.callback(_move_back, module, dict(vars(module)))
        self._before: dict[int, Any] = {}
        mutable = [(place, c) for place, c in enumerate(call.containers) if not isinstance(c, tuple)]
        state = [(place, c) for place, c in mutable if place < call.state_containers]
        self._of.update({id(container): container for _, container in state})
        for place, container in state:
            self._before[place] = contents(container)
        for place, container in state:
            undo.callback(refill, container, self._before[place])
            self._fill(container)
        for place, container in mutable[len(state) :]:
            self._before[place] = contents(self.of(container))

    def _fill(self, container: Any) -> Any:
        for key, item in list(container.items() if isinstance(container, dict) else enumerate(container)):
            container[key] = self.of(item)
        return container

    def of(self, value: Any) -> Any:
        """The stand-in for an array or a container. Anything else stands for itself."""
        if isinstance(value, tuple):
            items = list(map(self.of, value))
            return value if all(map(is_, items, children(value))) else maker(value)(items)
        if id(value) not in self._of and isinstance(value, CONTAINERS):
            self._of[id(value)] = self._fill(copy.copy(value))
            if is_module(value):  # As for state, a change to its other attributes reaches the caller.
                object.__setattr__(self._of[id(value)], "__dict__", vars(value))
        return self._of.get(id(value), value)

    def draft(self) -> Draft:
        """The changes to the containers. No plain array of the caller's is given back as it is."""
        call, first = self._call, len(self._call.leaves)
        given = {id(self.of(x)): place for place, x in enumerate(call.leaves) if isinstance(x, Array)}
        has_only_arrays = all(isinstance(x, Array) for x in call.leaves[call.state_leaves :])
        for place in self._before:
            if has_only_arrays or place < call.state_containers:
                given[id(self.of(call.containers[place]))] = first + place
        draft = Draft(given)
        for place, before in self._before.items():
            draft.compare(first + place, self.of(call.containers[place]), before)
        return draft

    def written(self, trace: Trace) -> dict[int, mx.array]:
        """The new value of each leaf that was written, by its place."""
        places = [place for place, root in self._roots.items() if id(root) in trace.written]
        return {place: unwrap(self.of(self._call.leaves[place])) for place in places}


def record(
    transform: Transform, fun: Function, call: Inventory, tracers: Sequence[mx.array], trust: Trust = Trust.NOTHING
) -> tuple[Recording, list[mx.array]]:
    """Run `fun` with `tracers` for the leaves of `call`, and leave the caller's objects as they were."""
    outputs: list[mx.array] = []
    examples = examples_of(call.judged, trust)
    with tracing(transform) as trace, watching(transform, call) as declared, ExitStack() as undo:
        stand_ins = _StandIns(call, tracers, trace, undo)
        declared.update(id(stand_ins.of(c)) for c in call.containers if not isinstance(c, tuple))
        *args, kwargs = stand_ins.of(call.containers[call.state_containers])
        origins = origins_of(list(map(stand_ins.of, call.leaves)))
        trace.examples = {known: examples[place] for known, place in origins.items() if place in examples}
        trace.assumes_distinct = trust is Trust.DISTINCT
        result = fun(*args, **kwargs)
        judges = Judges(trace, origins, outputs)
        draft = stand_ins.draft()
        assumptions = Assumptions(origins, examples, trust)
        recording = Recording(call, draft, result, stand_ins.written(trace), judges, assumptions, trace.due, outputs)
        recording.checked = list(origins.values()) if trace.checks else []
        declared.update(draft.places)
        return recording, outputs
