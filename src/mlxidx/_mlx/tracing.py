"""Evaluation that knows about MLX's transforms and threads."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Final

import mlx.core as mx

from mlxidx._mlx import errors
from mlxidx._mlx.streams import GPU, LOCK

# MLX evaluates a lazy array only on the thread that built it. Any other thread than this one therefore
# starts its results at once, after which every thread can read them.
MAIN_THREAD: Final = threading.main_thread().ident


def on_main_thread() -> bool:
    """Whether results may stay lazy here."""
    return threading.get_ident() == MAIN_THREAD


def may_compile() -> bool:
    """Whether to call a function of `mx.compile` here.

    In MLX 0.32.5 another thread that has called one aborts the process if it ends as Python shuts down,
    and the threads of a pool end just then.
    """
    return on_main_thread()


def _run(evaluate: Callable[..., None], arrays: tuple[mx.array, ...]) -> bool:
    try:
        # MLX 0.32.5 crashes if two threads walk one lazy graph at once, even when one is about to be refused.
        with LOCK:
            evaluate(*arrays)
    except ValueError as error:
        if not errors.is_from_trace(error):
            raise
        return False
    except RuntimeError as error:
        if not errors.is_from_other_thread(error):
            raise
        raise RuntimeError(
            "this array is still lazy, and MLX can evaluate it only on the thread that built it; "
            "call mx.eval(x) on that thread before handing x to another"
        ) from error
    return True


def can_read(*arrays: mx.array) -> bool:
    """Evaluate `arrays`; return False if `mx.compile` or `mx.vmap` is tracing one of them."""
    if not on_main_thread() and schedule(*arrays):
        mx.eval(*arrays)  # Waits. Nothing is left to walk, so the other workers need not wait too.
        return True
    return _run(mx.eval, arrays)  # Waits.


def require_values(x: mx.array, purpose: str, remedy: str = "") -> None:
    """Evaluate `x`, or say that `purpose` cannot be served under a trace."""
    if not can_read(x):  # Waits.
        raise ValueError(
            f"{purpose} needs the array's values, which are unknown under compile and vmap"
            + (f"; {remedy}" if remedy else "")
        )


def _may_start(arrays: tuple[mx.array, ...]) -> bool:
    """On a GPU, other threads than the main one evaluate at once, and wait.

    If MLX 0.32.5 refuses another thread's lazy array during `async_eval`, it leaves on that array an event
    that never comes, and the array is lost. `eval` refuses it and leaves nothing.
    """
    return not GPU or on_main_thread() or _run(mx.eval, arrays)  # Waits.


def schedule(*arrays: mx.array) -> bool:
    """Start to evaluate `arrays` without waiting. Return False, and do nothing, if one is traced."""
    return _may_start(arrays) and _run(mx.async_eval, arrays)


def is_traced(x: mx.array) -> bool:
    """Whether any transform, `mx.grad` included, is tracing `x`. Otherwise its evaluation starts."""
    # An evaluated tracer passes `async_eval` unnoticed, so put a fresh node on it.
    fresh = mx.stop_gradient(x, stream=mx.cpu if x.dtype == mx.float64 else None)
    return not (_may_start((x,)) and _run(mx.async_eval, (fresh,)))


_probe_state: Final = threading.local()


@partial(mx.compile, shapeless=True)
def _probe(*arrays: mx.array) -> None:
    _probe_state.ran = True


def may_be_traced(*arrays: mx.array) -> bool:
    """False only if no transform is tracing any of `arrays`. This neither waits nor starts any work.

    MLX runs the body of a compiled function for traced arguments, and otherwise only the first time
    that it sees their dtypes and ranks.
    """
    if not may_compile():
        return True
    _probe_state.ran = False
    _probe(*arrays)
    return _probe_state.ran
