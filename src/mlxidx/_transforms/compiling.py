"""`compile`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from threading import get_ident
from typing import Any, Final, ParamSpec, TypeVar

import mlx.core as mx

from mlxidx._array.complex128 import Complex128Array
from mlxidx._mlx import errors, random_state
from mlxidx._mlx.constants import shared_literals
from mlxidx._mlx.nesting import is_transforming
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.shapeless import detect, is_shapeless
from mlxidx._mlx.threads import LOCK, MAIN_THREAD, adopt_thread, unlocked
from mlxidx._mlx.traces import TRACES
from mlxidx._mlx.tracing import finish_started_work, schedule
from mlxidx._transforms.assumptions import Trust
from mlxidx._transforms.inventory import Inventory, held
from mlxidx._transforms.stand_ins import record, with_owner
from mlxidx._transforms.trees import Function, arrays_of_object, tree_map

P = ParamSpec("P")
R = TypeVar("R")

# MLX hands a function only arrays and constants, so the call under way waits here in case it is traced. Hold `LOCK`.
_pending: Final[list[Inventory]] = []
# The `shared_literals` of the trace that has just ended. Hold `LOCK`.
_literals: Final[list[mx.array]] = []


@dataclass
class _Traces:
    """MLX's compiled functions for one structure of arguments. Each has its own traces by shapes and dtypes."""

    any_size: bool
    trust: Trust = Trust.DISTINCT
    replays: dict[Trust, Function] = field(default_factory=dict)


def _flat(fun: Function, trust: Trust = Trust.NOTHING) -> Function:
    """`fun` as a function of its leaves and the random key. It gives literals, a recording, outputs and any new key."""

    def flat(tracers: list[mx.array], key: mx.array) -> Any:
        call = _pending.pop()
        call.judged = held(call.leaves)  # The trace runs without the lock.
        detect()
        before = unwrap(random_state.get_key())
        random_state.set_key(key)
        given = random_state.get_key()
        try:
            with shared_literals() as literals:
                recording, outputs = unlocked(
                    record, "compile", fun, call, tracers, Trust.NOTHING if is_shapeless() else trust
                )
            if not is_transforming():  # Or nothing is compiled.
                finish_started_work()  # Waits.
                _literals[:] = literals
            after = random_state.get_key()
            return literals, recording, outputs, None if after is given else after
        finally:
            random_state.set_key(before)

    return flat


def _run(replay: Function, call: Inventory, with_copies: bool = False) -> tuple[Any, Trust | None]:
    """The outputs, and if they rest on a false assumption, the most that another trace may assume."""
    with LOCK:  # As in `threads.transformed`. Nor may another thread write an index between its use and its test.
        try:
            values = call.copies() if with_copies else call.values()
            call.judged = call.leaves
            _pending.append(call)
            outputs = replay(values, random_state.get_key())[1:]
        except ValueError as error:
            if with_copies or not errors.is_input_captured(error):
                raise
        else:
            if _literals:
                schedule(*_literals)
                _literals.clear()
            if places := outputs[0].checked:
                call.judged = held(call.judged, places)
            return outputs, outputs[0].assumptions.most_trust(call.judged)  # Waits.
        finally:
            _pending.clear()
    return _run(replay, call, with_copies=True)


def _refuse_object(value: object) -> None:
    if arrays_of_object(value) and not isinstance(value, Complex128Array):  # A call refuses that one.
        raise TypeError(
            f"the arrays in a {type(value).__name__} cannot be state; name the containers that hold them, "
            "such as optimizer.state, rng.state or vars(cache)"
        )


def compile(fun: Callable[P, R], inputs: Any = None, outputs: Any = None, shapeless: bool = False) -> Callable[P, R]:
    """Trace `fun` once for each set of shapes, dtypes and constant arguments, and from then on replay it, fused.

    A write to an argument or to state reaches the caller. Any other array that `fun` captures is a constant. Random
    numbers are new at each call. A failed check of values, such as of an index, raises at the end of the call, which
    then changes nothing.

    Args:
        fun: A function or module. Its arguments are arrays, modules and constants such as numbers, in lists, tuples
            and dicts.
        inputs: State, which `fun` captures and may read and change. It has the form of an argument.
        outputs: More state, with the same meaning.
        shapeless: Let one trace serve all lengths of the axes, so `fun` must not read them from `shape`. If an
            operation needs them, each set of shapes gets its trace after all.

    Raises:
        TypeError: `fun` cannot be called, or at a call an argument or the state holds anything else.
        ValueError: At a call, if `fun` needs an array's values, or writes to a captured array that is no state.

    Example:
        >>> counts = xp.zeros(3, dtype=xp.int32)
        >>> def count(i):
        ...     counts[i] += 1
        >>> step = xp.compile(count, inputs=counts)
        >>> step(xp.asarray([0, 2]))
        >>> step(xp.asarray([2, 1]))
        >>> counts.tolist()
        [1, 1, 2]
    """
    if not callable(fun):
        raise TypeError(f"compile takes a function or a module, not {fun!r:.80}")
    function, owner = with_owner(fun)
    state = tuple(part for part in (inputs, None if outputs is inputs else outputs) if part is not None)
    tree_map(lambda x: x, state, _refuse_object, lambda module: module)
    compiled: dict[Hashable, _Traces] = {}

    def replayed(call: Inventory, traces: _Traces, trust: Trust) -> Any:
        if is_transforming():  # MLX would miss a traced array that the function captures, or that has lost its mark.
            return *_run(_flat(function), call)[0], trust
        replay = traces.replays.get(trust) or mx.compile(_flat(function, trust), shapeless=traces.any_size)
        try:
            outputs, less = _run(replay, call)
        except ValueError:
            if not traces.any_size:
                raise
        else:
            traces.replays[trust] = replay
            return (*outputs, trust) if less is None else replayed(call, traces, less)
        # The graph needs the sizes. An error of the function's own comes again.
        by_shapes = _Traces(any_size=False)
        outputs = replayed(call, by_shapes, trust)
        traces.any_size, traces.replays = False, by_shapes.replays
        return outputs

    @wraps(fun, updated=())
    def run(*args: Any, **kwargs: Any) -> Any:
        if get_ident() != MAIN_THREAD:
            adopt_thread()
        call = Inventory(state, (*owner, *args, kwargs))
        if call.strangers:
            raise TypeError(
                "the arguments and state of a compiled function must be arrays, modules, numbers, strings, dtypes or "
                f"None, in lists, tuples and dicts, not {call.strangers[0]!r:.80}; asarray converts NumPy's arrays"
            )
        traces = compiled.get(key := call.key()) or compiled.setdefault(key, _Traces(bool(shapeless)))
        try:
            recording, values, random_key, trust = replayed(call, traces, traces.trust)
        except ValueError as error:
            if not errors.is_left_from_trace(error):
                raise
            raise ValueError(
                "the function uses an array that has outlived its trace. Inside xp.compile use xp.vmap and not "
                "mx.vmap, and name in outputs= every container in which a compiled function stores arrays"
            ) from error
        result = recording.finish(call, values)
        if not TRACES:  # Arguments like these will come again, but a bad index has raised by now.
            traces.trust = trust
        if random_key is not None:
            random_state.set_key(random_key)
        return result

    return run
