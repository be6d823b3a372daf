"""Carrying the evidence of a trace's checks out of it, as hidden outputs."""

from collections.abc import Iterable
from itertools import islice

import mlx.core as mx

from mlxidx._base.checks import verify_all
from mlxidx._mlx.traces import Check, Trace


class Judges:
    """The checks of a trace, without their evidence."""

    def __init__(self, trace: Trace, outputs: list[mx.array]) -> None:
        """Append the evidence to `outputs`."""
        self._judges = [(judge, len(evidence)) for judge, evidence in trace.checks]
        self._start = len(outputs)
        outputs += [x for _, evidence in trace.checks for x in evidence]

    def judge(self, outputs: Iterable[mx.array]) -> None:
        """Raise if the values of the outputs fail a check. If they are still traced, the trace around takes over."""
        if self._judges:
            evidence = islice(outputs, self._start, None)
            verify_all([Check(judge, list(islice(evidence, count))) for judge, count in self._judges])  # Waits.
