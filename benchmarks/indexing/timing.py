"""Preparing rows, and timing, weighing and checking each library on them."""

import gc
import os
import statistics
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import mlx.core as mx
import numpy as np

from benchmarks.indexing.inputs import Draw
from benchmarks.indexing.libraries import Checked, Library, Mlx, Reference
from benchmarks.indexing.workloads import Row

# Beyond this many seconds a call, the wait is lost in the noise and queueing would only make the run longer.
SLOW = 0.02
# Host memory to allow for each row that is prepared ahead.
ROW_BYTES = 6 * 2**30


@dataclass(frozen=True)
class Case:
    row: Row
    arguments: tuple[np.ndarray, ...]
    expected: tuple[np.ndarray, ...] | None


def parts(result) -> tuple:
    return tuple(result) if isinstance(result, tuple) else (result,)


def prepare(rows: list[Row], seed: int, scale: float, check: bool, reference: Library | None = None) -> Iterator[Case]:
    """Draw inputs and NumPy's results, several rows at once, but never while the caller is timing one."""

    def one(row: Row) -> Case:
        recipe = row.recipe
        # Seeded by name, so that a row has the same inputs whichever others are chosen.
        x, *rest = recipe.draw(Draw([seed, zlib.crc32(row.name.encode())], scale * row.growth))
        if not check:
            return Case(row, (x, *rest), None)
        expected = (reference or Reference()).bind(recipe)(recipe.view(x.copy() if recipe.in_place else x), *rest)
        return Case(row, (x, *rest), parts(expected))

    width = max(1, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // ROW_BYTES)
    for start in range(0, len(rows), width):
        with ThreadPoolExecutor() as pool:
            cases = list(pool.map(one, rows[start : start + width]))
        while cases:
            yield cases.pop(0)


def seconds_per_call(library: Library, call, queue: int, budget: float) -> list[float]:
    def sample(depth: int) -> float:
        start = time.perf_counter()
        results = [call() for _ in range(depth)]
        library.wait(results)
        return (time.perf_counter() - start) / depth

    sample(1)  # Compiles.
    if sample(1) > SLOW and sample(1) > SLOW:
        queue = 1
    else:
        sample(queue)  # Fills the allocator's cache.
    samples, deadline = [], time.perf_counter() + budget
    gc.disable()
    try:
        while len(samples) < 3 or time.perf_counter() < deadline:
            samples.append(sample(queue))
    finally:
        gc.enable()
    return samples


def weigh(call) -> dict:
    """The most memory that one call of an MLX function adds, its output included."""
    mx.synchronize()
    before = mx.get_active_memory()
    mx.reset_peak_memory()
    result = call()
    mx.eval(result)
    mx.synchronize()
    return {"peak": max(0, mx.get_peak_memory() - before), "output": sum(part.nbytes for part in parts(result))}


def measure_cell(library: Library, case: Case, load, queue: int, budget: float) -> dict:
    recipe, (x, *rest) = case.row.recipe, case.arguments
    first = recipe.view(library.load(x) if recipe.in_place else load(x))
    arguments = [library.adopt(argument) for argument in (first, *map(load, rest))]
    del first  # A second handle would force a write in place to copy.
    library.wait(arguments)
    function = library.bind(recipe)

    def call():
        return function(*arguments)

    samples = seconds_per_call(library, call, queue, budget)
    cell = {"ms": 1e3 * statistics.median(samples), "fastest_ms": 1e3 * min(samples), "samples": len(samples)}
    if isinstance(library, Mlx):
        cell |= weigh(call)
    # Compared on the device: reading an MLX array on the host would move it into managed memory.
    if case.expected is not None and not all(
        got.dtype == wanted.dtype and library.equal(got, wanted)
        for got, wanted in zip(parts(call()), map(load, case.expected), strict=True)
    ):
        return {"error": "the result differs from NumPy's", "wrong": True}
    return cell


def measure(case: Case, libraries: list[Library], queue: int, budget: float) -> dict[str, dict]:
    """A cell for each library: its figures, or under "error" why it has none."""
    cells, loaded = {}, {}

    def load(library, array):
        if id(array) not in loaded:
            loaded[id(array)] = library.load(array)
        return loaded[id(array)]

    for library, following in pairwise([*libraries, None]):
        try:
            if not (isinstance(library, Checked) and case.row.recipe.operation.startswith(library.MODELESS)):
                cells[library.name] = measure_cell(library, case, partial(load, library), queue, budget)
        except Exception as error:  # Whatever one library raises, the others are still worth timing.
            cells[library.name] = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        # The columns that run on MLX come first and share their arrays, because loading is slow.
        if not isinstance(following, Mlx):
            loaded.clear()
        library.release()
    return cells
