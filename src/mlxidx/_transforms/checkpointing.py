"""`checkpoint`.

`mx.checkpoint` cuts the results off from their graph, and so from every array that the function captures. Here the
graph stays whole, and gives every derivative that the eager function has. But each traced input enters it by a *gate*.
In the backward pass the function runs again, and a gate hands on the gradient from that run in place of the one that
reaches it. Nothing then needs the first run's intermediate arrays. Wherever that could be wrong, the gates stay open.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial, wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar
from weakref import ref

import mlx.core as mx

from mlxidx._base import dtypes
from mlxidx._base.convert import as_array
from mlxidx._mlx import nesting, random_state
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.shapeless import detect
from mlxidx._mlx.streams import with_cpu_fallback
from mlxidx._mlx.threads import adopt_thread, on_main_thread
from mlxidx._mlx.tracing import may_be_traced
from mlxidx._transforms.captures import Captures, may_hold_arrays, pointed_at
from mlxidx._transforms.float64 import run_transform
from mlxidx._transforms.inventory import Inventory
from mlxidx._transforms.jacobians import taking_a_cotangent
from mlxidx._transforms.recording import Recording
from mlxidx._transforms.stand_ins import record, with_owner
from mlxidx._transforms.trees import Function, is_module, tree_map

P = ParamSpec("P")
R = TypeVar("R")

Arrays: TypeAlias = list[mx.array]
# (cotangents, results) -> the cotangents to hand on, or None for the same.
Pull: TypeAlias = Callable[[Arrays, Arrays], Arrays | None]


def _zeros(x: mx.array) -> mx.array:
    return with_cpu_fallback(lambda: mx.broadcast_to(mx.zeros((), x.dtype), x.shape))


def _tangents(primals: tuple[Arrays, Arrays], given: Any) -> Arrays:
    return [_zeros(x) if tangent is None else tangent for x, tangent in zip(primals[1], given[1], strict=True)]


def _batched(primals: tuple[Arrays, Arrays], axes: Any) -> tuple[Arrays, list[int]]:
    # MLX 0.32.5 takes every result of the rule for mapped.
    arrays = with_cpu_fallback(mx.vmap(lambda _, arrays: arrays, axes), *primals)
    return _identity(arrays, after=primals[0]), [0] * len(arrays)


def _identity(arrays: Arrays, pull: Pull | None = None, after: Arrays | None = None) -> Arrays:
    """`arrays`, computed after some others, which get no cotangent but which a backward pass comes to later.

    `mx.depends` has neither a forward derivative nor a rule for vmap.
    """
    function: Any = mx.custom_function(lambda _, arrays: arrays)
    function.vjp(lambda primals, given, results: ([*map(_zeros, primals[0])], (pull and pull(given, results)) or given))
    function.jvp(_tangents)
    function.vmap(_batched)
    return with_cpu_fallback(function, _stopped(after or []), arrays)


def _stopped(arrays: Arrays) -> Arrays:
    return [with_cpu_fallback(mx.stop_gradient, x) for x in arrays]


def _new(attributes: list[tuple[dict[str, Any], dict[str, Any]]]) -> list[Any]:
    return [value for now, before in attributes for name, value in now.items() if value is not before.get(name)]


class _Checkpoint:
    """One call under a transform. Its inputs are the arrays of the arguments, and then the captured ones."""

    def __init__(self, fun: Function, arguments: tuple[Any, ...]) -> None:
        # The second run must find the containers, the function and the random key as they are now.
        self._call = Inventory((), tree_map(lambda x: x, arguments))
        objects: list[object] = []
        tree_map(id, arguments, objects.append)
        for module in filter(is_module, self._call.containers):
            objects += type(module), vars(module)
        self._captures = Captures(fun, objects)
        self._key = unwrap(random_state.get_key())
        self._inputs = [*map(as_array, self._call.leaves), *self._captures.values]
        self._depth = nesting.depth()
        self._wanted: list[int] = []
        self._used: dict[int, tuple[mx.array, mx.array]] = {}  # The cotangent and the value of each result.
        self._gradients: dict[int, mx.array] = {}

    def _arguments_and_captures(self, changed: dict[int, mx.array]) -> tuple[Arrays, list[tuple[mx.array, mx.array]]]:
        count = len(self._call.leaves)
        pairs = [(self._captures.arrays[place - count], x) for place, x in changed.items() if place >= count]
        return [changed.get(place, x) for place, x in enumerate(self._inputs[:count])], pairs

    def forward(self, fun: Function, call: Inventory) -> tuple[Recording, Arrays]:
        """The first run, as `record` gives it."""
        if not self._captures.is_watched:
            return record("checkpoint", fun, call, self._inputs[: len(call.leaves)])
        draws = self._captures.draws()
        attributes = [(vars(module), dict(vars(module))) for module in filter(is_module, call.containers)]
        # Other threads cannot tell which arrays are traced, and a constant may be in use elsewhere.
        candidates = self._inputs if on_main_thread() else self._inputs[: len(call.leaves)]
        places = [place for place, x in enumerate(candidates) if x.dtype in dtypes.INEXACT and may_be_traced(x)]
        gates = {place: _identity([self._inputs[place]], partial(self._replace, place))[0] for place in places}
        probes = {place: self._probe(place, gate) for place, gate in gates.items()}
        rules = {place: rule for place, (_, rule) in probes.items()}
        values, pairs = self._arguments_and_captures({place: x for place, (x, _) in probes.items()})
        with pointed_at(pairs):
            recording, outputs = record("checkpoint", fun, call, values)
        del probes, pairs  # Now the probe of a captured array lives only if the function has used it.

        # The loss may use an intermediate array that the function has left in a capture, a result or a module.
        is_repeatable = self._captures.hold_for(fun) and self._captures.draws() == draws
        live = [gates[place] for place in places if rules[place]()]
        if not live or not is_repeatable or may_hold_arrays(recording.constants + _new(attributes)):
            return recording, outputs
        # MLX makes up zeros for the unused results of a rule, which an infinite slope would turn into NaN. So each
        # result has its own exit. With this order a backward pass comes to the gates after all exits and probes.
        order = _identity([mx.array(False)], after=live)
        return recording, [_identity([x], partial(self._exit, n), order)[0] for n, x in enumerate(outputs)]

    def _is_nearest(self) -> bool:
        # For a transform further out, cotangents also come from the derivatives that the nearest one has built.
        return nesting.depth() == self._depth

    def _exit(self, number: int, cotangents: Arrays, results: Arrays) -> None:
        if self._is_nearest():
            self._used[number] = cotangents[0], results[0]

    def _probe(self, place: int, gate: mx.array) -> tuple[mx.array, ref[Pull]]:
        """A step behind a gate, since MLX does not tell a rule which gradients it will want."""

        def pull(*_: Arrays) -> None:
            if self._is_nearest():
                self._wanted.append(place)

        return _identity([gate], pull)[0], ref(pull)

    def _replace(self, place: int, *_: Arrays) -> Arrays | None:
        if not self._is_nearest():
            return None
        places, used, self._wanted, self._used = self._wanted, self._used, [], {}
        if places and used and self._captures.hold_for(self._captures.fun):
            self._run_again(places, used)
        return [self._gradients.pop(place)] if place in self._gradients else None

    def _run_again(self, places: list[int], used: dict[int, tuple[mx.array, mx.array]]) -> None:
        cotangents, results = map(list, zip(*used.values(), strict=True))
        primals = _identity([self._inputs[place] for place in places], after=results)
        later = unwrap(random_state.get_key())
        with ExitStack() as undo:  # A checkpoint within must find its captured arrays unchanged in its backward pass.

            def again(*tracers: mx.array) -> Arrays:
                values, pairs = self._arguments_and_captures(dict(zip(places, tracers, strict=True)))
                undo.enter_context(pointed_at(pairs))
                outputs = record("checkpoint", self._captures.fun, self._call, values)[1]
                return [taking_a_cotangent(outputs[n]) for n in used]

            undo.callback(random_state.set_key, later)
            random_state.set_key(self._key)
            gradients = run_transform(nesting.mlx_vjp, again, primals, cotangents)[1]
        # Or MLX would leave those of the weights to the end, and keep what they need of every run.
        self._gradients = dict(zip(places, _identity(gradients), strict=True))


def checkpoint(fun: Callable[P, R]) -> Callable[P, R]:
    """`fun`, whose intermediate arrays are computed again in the backward pass and not kept.

    Gradients reach its arguments and the arrays that it captures. The second run draws the same random numbers, and
    must not wait for another thread that uses mlxidx. If it could differ from the first, as when something that `fun`
    captures has changed by then, there is no second run, and the intermediate arrays are kept.

    Args:
        fun: A function, an `mlx.nn.Module` or its method.

    Raises:
        ValueError: At a call, if `fun` writes to an array that it captures.

    Example:
        >>> xp.grad(xp.checkpoint(lambda x: xp.sum(x[x > 1] ** 2)))(xp.asarray([1.0, 2.0])).tolist()
        [0.0, 4.0]
    """
    function, owner = with_owner(fun)

    @wraps(fun, updated=())
    def run(*args: Any, **kwargs: Any) -> Any:
        adopt_thread()
        detect()
        arguments = *owner, *args, kwargs
        call = Inventory((), arguments)
        if nesting.is_transforming():
            recording, outputs = _Checkpoint(function, arguments).forward(function, call)
        else:
            recording, outputs = record("checkpoint", function, call, list(map(as_array, call.leaves)))
        return recording.finish(call, outputs)

    return run
