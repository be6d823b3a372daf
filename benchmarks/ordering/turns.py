"""Processes that prepare rows side by side, and then time them in turn.

Most of a run goes into compiling kernels and checking results. Nothing is timed until all of that has ended.
"""

import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.indexing import timing
from benchmarks.indexing.libraries import Library, Mlx

# On CUDA each result of float64 moves a buffer to managed memory, until MLX's cache holds enough of those.
_SETTLING_ROUNDS = 12
LATE = {"error": "its process was not ready in time"}


@dataclass(frozen=True)
class Ready:
    """A call that has compiled its kernels, and what it gave if that is still to be checked."""

    library: Library
    call: Callable[[], Any]
    queue: int
    results: list | None = None

    def time(self, budget: float) -> dict:
        for _ in range(_SETTLING_ROUNDS if self.library.name == "mlxidx" and budget else 0):
            self.library.wait([self.call() for _ in range(self.queue)])
        samples = timing.seconds_per_call(self.library, self.call, self.queue, budget)
        cell = {"ms": 1e3 * statistics.median(samples), "fastest_ms": 1e3 * min(samples), "samples": len(samples)}
        cell |= timing.weigh(self.call) if isinstance(self.library, Mlx) else {}
        self.library.release()
        return cell if self.results is None else cell | {"results": self.results}


def attempt(function: Callable[..., Any], *args: Any) -> Any:
    """The result, or a cell that says why there is none. Whatever one library raises, the others are worth timing."""
    try:
        return function(*args)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}".splitlines()[0]}


# A task returns a `Ready` or a failed cell for each of its (set, row, column).
Task = Callable[[], dict]
_prepared: dict = {}


def _prepare(task: Task) -> int:
    _prepared.update(task())
    return len(_prepared)


def _time_prepared(budget: float) -> dict:
    cells = {key: attempt(item.time, budget) if isinstance(item, Ready) else item for key, item in _prepared.items()}
    _prepared.clear()
    return cells


def _use_own_cache(folder: str) -> None:
    # MLX 0.32.5 does not write a compiled kernel atomically, so another process could read half of it.
    os.environ["MLX_PTX_CACHE_DIR"] = f"{folder}/{os.getpid()}"


def one_by_one(tasks: list[Task], budget: float) -> dict:
    """The cells of all tasks, from this process."""
    cells = {}
    for task in tasks:
        _prepare(task)
        cells |= _time_prepared(budget)
    return cells


def side_by_side(tasks: list[Task], budget: float, jobs: int, patience: float) -> dict:
    """The cells from `jobs` processes. Those of a process that is not ready within `patience` seconds are left out."""
    waiting, start, cells = iter(tasks), time.monotonic(), {}

    def ask(worker, function: Callable[[Any], Any], argument: Any, seconds: float) -> Any:
        try:
            return worker.apply_async(function, [argument]).get(max(seconds, 0))
        except multiprocessing.TimeoutError:  # A process that has crashed never answers either.
            worker.terminate()
            return None

    def feed(worker) -> bool:
        return all(ask(worker, _prepare, task, start + patience - time.monotonic()) is not None for task in waiting)

    with TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as threads:
        spawn = multiprocessing.get_context("spawn")
        workers = [spawn.Pool(1, _use_own_cache, [folder]) for _ in range(min(jobs, len(tasks)))]
        ready = list(threads.map(feed, workers))
        print(f"Prepared in {time.monotonic() - start:.0f} s", file=sys.stderr)
        for worker in compress(workers, ready):
            cells |= ask(worker, _time_prepared, budget, patience) or {}
        list(threads.map(lambda worker: worker.terminate(), workers))
    return cells
