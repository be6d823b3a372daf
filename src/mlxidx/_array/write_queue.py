"""Giving an array a new value, without letting lazy work pile up."""

import weakref
from collections import deque
from collections.abc import Sequence
from itertools import repeat
from threading import get_ident
from typing import Final, TypeAlias

import mlx.core as mx

from mlxidx._indexing import facts
from mlxidx._mlx.donation import release_inputs
from mlxidx._mlx.nesting import is_transforming
from mlxidx._mlx.objects import mlx_copy, mlx_set
from mlxidx._mlx.threads import MAIN_THREAD, after_evaluation, on_main_thread
from mlxidx._mlx.traces import TRACES, note_writes
from mlxidx._mlx.tracing import schedule

# An array, a new value of its shape and dtype, and whether that keeps earlier ones alive until it is evaluated.
Update: TypeAlias = tuple[mx.array, mx.array, bool]

_WRITES_PER_FLUSH: Final = 256
# The most memory that small lazy results may keep alive.
_HELD_BYTES: Final = 2**27
_TINY_PART: Final = 64

# Only the main thread uses these.
_written: Final[dict[int, weakref.ref[mx.array]]] = {}
_small_results: Final[list[mx.array]] = []
_running: Final[list[mx.array]] = []
_held: Final[dict[int, weakref.ref[mx.array]]] = {}  # The arrays whose present values are counted.
_writes = _held_bytes = _traced_bytes = 0


def overwrite(updates: Sequence[Update]) -> None:
    """Make each array stand for its new value, all of them or none. Views are not told."""
    global _writes
    if not updates:
        return
    if TRACES:  # The updates that grow are those of roots. The others only cut views anew.
        note_writes(target for target, _, grows in updates if grows)
    is_lazy = get_ident() == MAIN_THREAD
    if not is_lazy:
        # First, so that a value which this thread cannot evaluate leaves every array as it was.
        schedule(*(value for _, value, _ in updates))
    for target, _, grows in updates:
        facts.forget(target)
        if grows and is_lazy:
            _written[id(target)] = weakref.ref(target)
            _held.pop(id(target), None)
            _writes += 1
    first, value, _ = updates[0]
    if len(updates) == 1:
        mlx_set(first, (), value)
    else:  # No Python code runs in this loop, so Ctrl-C cannot come between a root and its views.
        targets, values, _ = zip(*updates, strict=True)
        deque(map(mlx_set, targets, repeat(()), values), 0)
    if id(value) in facts.TABLE and type(first) in facts.WATCHED:
        facts.share(first, value)
    if _writes >= _WRITES_PER_FLUSH and is_lazy:
        alive = [array for reference in _written.values() if (array := reference()) is not None]
        _written.clear()
        _writes = 0
        _start(alive)


def overwrite_each(targets: Sequence[mx.array], values: Sequence[mx.array]) -> None:
    """`overwrite` for hundreds of arrays, on the main thread and outside a trace. The writes are not counted."""
    for target in filter(weakref.getweakrefcount, targets):  # Both tables refer to their arrays so.
        facts.forget(target)
        _written.pop(id(target), None)
    deque(map(mlx_set, targets, repeat(()), values), 0)


def note_result(result: mx.array, source: mx.array) -> None:
    """If a lazy result is tiny beside the array that it keeps alive, see that it starts before many such gather.

    A loop that keeps a mean from each step would otherwise keep each step's array.
    """
    global _held_bytes, _traced_bytes
    if not _is_tiny(result, source.nbytes) or TRACES:
        return
    if is_transforming():  # A derivative may never need it. See `note_outputs`.
        _traced_bytes += source.nbytes
        return
    _queue(result)
    if (known := _held.get(id(source))) is None or known() is not source:
        _held[id(source)] = weakref.ref(source)
        _held_bytes += source.nbytes


def note_outputs(outputs: Sequence[mx.array]) -> None:
    """`note_result` for the values that a differentiation gives back, in place of the results within it."""
    global _held_bytes, _traced_bytes
    if _traced_bytes and on_main_thread() and not is_transforming():
        held, _traced_bytes = _traced_bytes, 0
        tiny = [] if TRACES else [x for x in outputs if _is_tiny(x, held)]
        deque(map(_queue, tiny), 0)
        _held_bytes += held if tiny else 0


def _is_tiny(result: mx.array, held: int) -> bool:
    return held >= _TINY_PART * max(result.nbytes, 1024) and on_main_thread()


def _queue(result: mx.array) -> None:
    if _held_bytes >= _HELD_BYTES or len(_small_results) >= 16 * _WRITES_PER_FLUSH:
        release_inputs(*_running)  # Waits. Or a slow device would be given the memory for ever more steps.
        _running[:] = _small_results
        _start_small_results()
    _small_results.append(mlx_copy(result))


def _start_small_results() -> None:
    global _held_bytes
    if _small_results and on_main_thread():
        results = _small_results.copy()
        _small_results.clear()
        _held.clear()
        _held_bytes = 0
        _start(results)


# Or a result that the program has dropped would keep its array alive.
after_evaluation.append(_start_small_results)


def _start(arrays: list[mx.array]) -> None:
    """Start those of `arrays` that no transform is tracing."""
    if not schedule(*arrays) and len(arrays) > 1:
        for array in arrays:
            schedule(array)
