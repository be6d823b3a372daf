"""Streams and evaluation that let any thread read any array.

MLX 0.32.5 evaluates a lazy array only on the thread that built it, unless its stream is "thread unsafe". Such a stream
serves every thread, but two that walk a graph at once crash. So the main thread builds on such streams, and every walk
holds `LOCK`. Other threads keep to streams of their own and start each result at once, so nobody walks their graphs.
"""

import atexit
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial, wraps
from threading import get_ident
from typing import Any, Final, NoReturn

import mlx.core as mx
from mlx.utils import tree_flatten

from mlxidx._mlx import errors
from mlxidx._mlx.objects import replace_functions

# Evaluation, writes, the tables of views and the choice of stream take this one lock. They nest, so several locks
# could deadlock.
LOCK: Final = threading.RLock()

# Only a thread itself can choose its streams. If another one imports mlxidx, the main thread works as the others do.
MAIN_THREAD: Final = get_ident() if threading.current_thread() is threading.main_thread() else None

# The ids of arrays that have been read since the program last evaluated anything, and may thus be held by a lazy
# result. MLX copies such an array if it is written. A wrong entry costs only time.
pending_reads: Final[set[int]] = set()

# What to do when the program has evaluated something.
after_evaluation: Final[list[Callable[[], None]]] = [pending_reads.clear]

# Not empty in a child that was forked from a process with a GPU. Even making or reading an array could crash it.
GPU_IS_LOST: Final[list[None]] = []


def _for_any_dtypes(run: Callable[..., None]) -> Callable[..., None]:
    """MLX 0.32.5 joins the arrays on the stream of the first lazy one, and a GPU's then refuses any float64."""

    @wraps(run)
    def call(*trees: Any) -> None:
        try:
            return run(*trees)
        except ValueError as error:
            if not errors.is_float64_on_gpu(error):
                raise
        arrays = [leaf[1] for leaf in tree_flatten(trees) if isinstance(leaf[1], mx.array)]
        run([x for x in arrays if x.dtype != mx.float64])
        run([x for x in arrays if x.dtype == mx.float64])

    return call


def _leaving_no_cpu_work(run: Callable[..., None]) -> Callable[..., None]:
    """On CUDA, MLX 0.32.5 can deadlock if the GPU is given an array that the CPU stream has yet to finish.

    A kernel spins until that stream signals. Meanwhile any free of an event waits for the GPU, with the driver locked,
    and the signal needs the driver.
    """

    @wraps(run)
    def call(*trees: Any) -> None:
        run(*trees)
        for stream in _shared_cpu_streams:  # The other threads wait for their own.
            mx.synchronize(stream)  # Waits, but not for the GPU's own work.

    return call if mx.cuda.is_available() else run


_mlx_eval: Final = _for_any_dtypes(mx.eval)
_mlx_async_eval: Final = _leaving_no_cpu_work(_for_any_dtypes(mx.async_eval))
_NOTHING: Final = mx.array(False)

_shared_cpu_streams: Final[list[mx.Stream]] = []
_spare_streams: Final[list[mx.Stream]] = []
_local: Final = threading.local()
_waiting: Final[set[int]] = set()
_has_evaluated = _has_workers = _is_forked = False


def on_main_thread() -> bool:
    """Whether results may stay lazy here."""
    return get_ident() == MAIN_THREAD


class _Lease:
    """A CPU stream for as long as a thread lives. Each stream has an OS thread, which MLX never ends."""

    def __init__(self) -> None:
        with LOCK:
            self.stream = _spare_streams.pop() if _spare_streams else mx.new_thread_unsafe_stream(mx.cpu)
        mx.set_default_stream(self.stream)

    def __del__(self, give_back: Callable[[mx.Stream], None] = _spare_streams.append) -> None:
        give_back(self.stream)


def _has_own_stream() -> bool:
    """Whether this thread has chosen or used a CPU stream. If not, asking makes one, with the next number."""
    streams = mx.new_stream(mx.cpu), mx.default_stream(mx.Device(mx.cpu))
    newest, default = (int(repr(stream).rpartition(",")[2].strip(" )")) for stream in streams)
    return default < newest


def is_forked() -> bool:
    """Whether this process is a child in which nothing can be evaluated."""
    return _is_forked


def refuse_fork() -> NoReturn:
    """Say that this process cannot use MLX."""
    raise RuntimeError(
        "MLX cannot run in a process that was forked after its first use, because its threads and any GPU are gone; "
        'start processes with multiprocessing.get_context("spawn")'
    )


def adopt_thread() -> None:
    """Call this before building anything on a thread that may not be the main one."""
    if GPU_IS_LOST:
        refuse_fork()
    if get_ident() != MAIN_THREAD and not hasattr(_local, "lease"):
        _local.lease = None if _has_own_stream() else _Lease()


def _note_evaluation() -> None:
    global _has_evaluated, _has_workers
    if _is_forked:
        refuse_fork()
    _has_evaluated = True
    _has_workers = _has_workers or get_ident() != MAIN_THREAD


def start(*trees: Any) -> None:
    """`mx.async_eval`, for any thread."""
    with LOCK:
        _note_evaluation()
        _mlx_async_eval(*trees)


def evaluate(*trees: Any) -> None:
    """`mx.eval`, for any thread. Once a second thread has shown itself, the wait leaves the lock to the others."""
    with LOCK:
        _note_evaluation()
        if not _has_workers:
            return _mlx_eval(*trees)  # Waits.
        try:
            _mlx_async_eval(*trees)
            # Waiting changes an array, so it is done on one that no other thread has. It ends after the work before it.
            _mlx_async_eval(marker := mx.stop_gradient(_NOTHING))
        except ValueError as error:
            if not errors.is_from_trace(error):
                raise
            return _mlx_eval(*trees)  # Waits.
        _waiting.add(get_ident())
    try:
        _mlx_eval(marker)  # Waits.
    finally:
        _waiting.discard(get_ident())
    with LOCK:
        return _mlx_eval(*trees)


def unlocked(function: Callable[..., Any], *args: Any) -> Any:
    """`function(*args)`, with the caller's hold on the lock lifted meanwhile."""
    try:
        LOCK.release()
        return function(*args)
    finally:
        LOCK.acquire()


def transformed(transform: Callable[..., Any], function: Callable[..., Any], *arguments: Any) -> Any:
    """`transform(function, *arguments)`, with the lock held except while it calls `function`.

    A transform walks the graph of the result, down into lazy arrays that another thread may be evaluating.
    """
    with LOCK:
        return transform(partial(unlocked, function), *arguments)


def _in_place_of(original: Callable[..., None], ours: Callable[..., None]) -> Callable[..., None]:
    @wraps(original)
    def call(*trees: Any) -> None:
        ours(*trees)
        for action in after_evaluation:
            action()

    return call


def _close_short_cuts() -> None:
    """Each short cut is for the main thread alone, so without one every call comes to `adopt_thread`."""
    for name, module in list(sys.modules.items()):
        if name.startswith("mlxidx.") and "MAIN_THREAD" in vars(module):
            vars(module)["MAIN_THREAD"] = None


def _after_fork(has_gpu: bool) -> None:
    global _is_forked
    _is_forked = _has_evaluated or has_gpu
    _waiting.clear()
    if has_gpu:  # The import has opened it, and the memory of every array is the GPU's, whatever the stream.
        GPU_IS_LOST.append(None)
        _close_short_cuts()
    else:
        # `item` of a plain array starts a stream's OS thread unseen, and work that is sent there now would never end.
        mx.set_default_stream(mx.new_thread_unsafe_stream(mx.cpu))
    LOCK.release()


class _Exit:
    """Parks daemon threads at the lock. One that is inside MLX when Python shuts down aborts the process.

    Python drops the exit handlers once all have run, so `__del__` comes after any that still needs those threads.
    """

    is_exiting = False

    def __call__(self) -> None:
        self.is_exiting = True
        if _has_workers:
            # After Python has joined a thread, MLX 0.32.5 still needs the interpreter to free its compiled graphs.
            time.sleep(0.05)

    def __del__(self) -> None:
        if self.is_exiting and _has_workers and any(thread.daemon for thread in threading.enumerate()):
            LOCK.acquire()
            while _waiting:
                time.sleep(0.001)
            time.sleep(0.05)  # For those on their way to the lock.


def install(devices: list[mx.DeviceType]) -> None:
    """Share the main thread's streams on these devices, and make `mx.eval` and `mx.async_eval` take the lock."""
    if on_main_thread():
        for device in devices:
            mx.set_default_stream(mx.new_thread_unsafe_stream(device))
        _shared_cpu_streams.append(mx.default_stream(mx.Device(mx.cpu)))
    replace_functions(eval=_in_place_of(_mlx_eval, evaluate), async_eval=_in_place_of(_mlx_async_eval, start))
    in_child = partial(_after_fork, any(device is mx.gpu for device in devices))
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=in_child)
    atexit.register(_Exit())
