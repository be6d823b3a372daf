"""Evaluation that knows about MLX's transforms and threads."""

import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from threading import get_ident
from typing import Final

import mlx.core as mx

from mlxidx._mlx import errors, tape, threads
from mlxidx._mlx.nesting import UNMARKED, UNSEEN, is_transforming, is_unmarked, keeping_graphs, primals
from mlxidx._mlx.objects import is_same_value
from mlxidx._mlx.streams import GPU
from mlxidx._mlx.threads import on_main_thread
from mlxidx._mlx.traces import TRACES, is_within


def _placeholder() -> mx.array:
    """An array that can never be evaluated."""
    found: list[mx.array] = []
    # MLX clears the marks of the placeholder itself, and of all that the result depends on.
    mx.vmap(lambda x: found.append(mx.stop_gradient(x)) or x)(mx.array([True]))  # type: ignore[func-returns-value]
    return found[0]


UNKNOWN: Final = _placeholder()  # It counts as traced inside any transform.


def may_compile() -> bool:
    """Whether to call a function of `mx.compile` here.

    In MLX 0.32.5 another thread that has called one aborts the process if it ends as Python shuts down,
    and the threads of a pool end just then. MLX would also fuse traced arrays that have lost their marks, and it can
    neither transform nor export what it has fused.
    """
    return on_main_thread() and not (UNMARKED and is_unmarked()) and not (TRACES and is_within("export"))


def _run(evaluate: Callable[..., None], arrays: tuple[mx.array, ...]) -> bool:
    threads.adopt_thread()
    tape.log("spoil")
    try:
        if UNMARKED and is_unmarked():
            keeping_graphs(partial(evaluate, *arrays))
        else:
            evaluate(*arrays)
    except ValueError as error:
        if not errors.is_from_trace(error):
            raise
        return False
    except RuntimeError as error:
        if errors.is_left_from_trace(error):
            return False
        if not errors.is_from_other_thread(error):
            raise
        raise RuntimeError(
            "this array is still lazy on a stream that belongs to another thread; "
            "call mx.eval(x) on that thread before handing x over"
        ) from error
    return True


def can_read(*arrays: mx.array) -> bool:
    """Evaluate `arrays`; return False if `mx.compile` or `mx.vmap` is tracing one of them."""
    return _run(threads.evaluate, arrays)  # Waits.


def is_evaluated(x: mx.array) -> bool:
    """Whether `x` has its values. This starts no work."""
    try:
        mx.get_array_buffer_size(x)
    except ValueError:
        return False
    return True


def require_values(x: mx.array, purpose: str, remedy: str = "") -> None:
    """Evaluate `x`, or say that `purpose` cannot be served under a trace."""
    if not can_read(x):  # Waits.
        raise ValueError(
            f"{purpose} needs the array's values, which are unknown under compile and vmap"
            + (f"; {remedy}" if remedy else "")
        )
    for action in threads.after_evaluation:
        action()


def schedule(*arrays: mx.array) -> bool:
    """Start to evaluate `arrays` without waiting. Return False, and do nothing, if one is traced.

    A GPU stream ends with its thread, so on a GPU other threads than the main one do wait. So does any trace:
    `mx.compile` of MLX 0.32.5 crashes if a 0-d constant gets its value while the graph is being simplified.
    """
    is_in_trace = may_be_traced(UNKNOWN) if on_main_thread() else get_ident() in TRACES
    if not _run(threads.start, arrays):
        return False
    if is_in_trace and GPU:  # A step on the other device counts as done only some time after the result does.
        finish_started_work()  # Waits.
    return not (is_in_trace or (GPU and not on_main_thread())) or can_read(*arrays)  # Waits.


def finish_started_work() -> None:
    """Wait for all that `schedule` has started on this thread's streams, as a trace must."""
    for device in (mx.cpu, mx.gpu) if GPU else (mx.cpu,):
        can_read(mx.stop_gradient(mx.array(False), stream=device))  # Waits.


def drawing(arrays: Sequence[mx.array], **named: mx.array) -> str:
    """The graph behind `arrays` and some `named` ones, as text."""
    text = io.StringIO()
    mx.export_to_dot(text, *arrays, **named)
    return text.getvalue()


def is_differentiated(*arrays: mx.array) -> bool:
    """Whether `arrays` come from a differentiation.

    MLX 0.32.5 starts one from a copy of each lazy input, and nothing else makes any. An evaluated input gets none.
    """
    if any(x is UNSEEN for x in primals()) or 'label ="Copy"' in drawing(arrays):
        return True
    sources = {f"primal{place}": x for place, x in enumerate(primals()) if is_evaluated(x)}
    if any(is_same_value(x, source) for x in arrays for source in sources.values()):
        return True
    return bool(sources and re.search(r'"primal\d+" ->', drawing(arrays, **sources)))


def is_traced(x: mx.array) -> bool:
    """Whether any transform, `mx.grad` included, is tracing `x`. Otherwise its evaluation starts."""
    threads.adopt_thread()
    if UNMARKED and is_unmarked():
        return not can_read(x) or is_differentiated(x)  # Waits.
    # An evaluated tracer passes `async_eval` unnoticed, so put a fresh node on it.
    return not schedule(mx.stop_gradient(x, stream=mx.cpu if x.dtype == mx.float64 else None))


def any_traced(*arrays: mx.array) -> bool:
    """`is_traced` for any of `arrays`. Outside a transform this starts no work."""
    return may_be_traced(*arrays) and any(map(is_traced, arrays))


_probe_runs: Final[list[None]] = []  # Only the main thread probes.


@partial(mx.compile, shapeless=True)
def _probe(*arrays: mx.array) -> None:
    _probe_runs.append(None)


def may_be_traced(*arrays: mx.array) -> bool:
    """False only if no transform is tracing any of `arrays`. This neither waits nor starts any work.

    MLX runs the body of a compiled function for traced arguments, and otherwise only the first time
    that it sees their dtypes and ranks.
    """
    if tape.ACTIVE:
        tape.log("spoil")
    if get_ident() != threads.MAIN_THREAD or (UNMARKED and is_unmarked()):  # See `may_compile`.
        return True
    _probe_runs.clear()
    _probe(*arrays)
    if _probe_runs and not (TRACES or is_transforming()):  # Perhaps it was that first time.
        _probe_runs.clear()
        _probe(*arrays)
    return bool(_probe_runs)
