"""Timing each library on a program, and comparing their results."""

import gc
import statistics

import numpy as np

from benchmarks.indexing.timing import seconds_per_call
from benchmarks.programs.inputs import Inputs
from benchmarks.programs.suite.program import Program

# A result with more entries is compared by the sums of its rows, since moving it to the host is slow.
LONGEST = 2**22


def time_cell(library, program: Program, inputs: Inputs, counts: dict, budget: float) -> tuple[dict, list]:
    """The figures, and the results of the second run, which meets whatever the first one cached."""
    inputs.rewind()
    run = program.build(library, inputs, **counts)
    library.wait(run())
    results = [library.to_numpy(x.sum(axis=-1) if x.ndim > 1 and np.prod(x.shape) > LONGEST else x) for x in run()]
    library.release()
    samples = seconds_per_call(library, run, 1, budget)
    return {"ms": 1e3 * statistics.median(samples), "fastest_ms": 1e3 * min(samples), "samples": len(samples)}, results


def difference(results: list[np.ndarray], expected: list[np.ndarray], tolerance: float) -> str | None:
    for place, (got, wanted) in enumerate(zip(results, expected, strict=True)):
        if got.shape != wanted.shape:
            return f"result {place} has shape {got.shape}, not {wanted.shape}"
        allowed = tolerance * np.abs(wanted).max() if wanted.dtype.kind == "f" else 0
        gap = np.abs(np.subtract(got, wanted, dtype=np.float64)).max()
        if not gap <= allowed:
            return f"result {place} is off by {gap:.3g}, where {allowed:.3g} is allowed"
    return None


class Comparison:
    """The cells of one program at one size. The first peer that runs gives the results that the others must match."""

    def __init__(self, program: Program, counts: dict, seed: int, budget: float):
        self.program, self.counts, self.inputs, self.budget = program, counts, Inputs(seed), budget
        self.cells: dict[tuple[type, bool], dict] = {}
        self.reference: tuple[str, list] | None = None

    def cell(self, adapter: type, compiled: bool, is_peer: bool) -> dict:
        """A library's figures, or under "error" why it has none."""
        if (adapter, compiled) not in self.cells:
            try:
                cell = self._measure(adapter(compiled), is_peer)
            except Exception as error:  # Whatever one library raises, the others are still worth timing.
                cell = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
            self.cells[adapter, compiled] = cell
        return self.cells[adapter, compiled]

    def _measure(self, library, is_peer: bool) -> dict:
        try:
            cell, results = time_cell(library, self.program, self.inputs, self.counts, self.budget)
        finally:
            gc.collect(1)
            library.release()
        if self.reference is None:
            if not is_peer:
                return {"error": "no peer ran, so the results could not be checked"}
            self.reference = library.name, results
        name, expected = self.reference
        fault = difference(results, expected, self.program.tolerance)
        return {"error": f"against {name}, {fault}", "wrong": True} if fault else cell
