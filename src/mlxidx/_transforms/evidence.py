"""Carrying the evidence of a trace's checks out of it, as hidden outputs."""

from collections.abc import Sequence
from typing import Any

import mlx.core as mx

from mlxidx._array.array import Array
from mlxidx._base.checks import verify_all
from mlxidx._indexing import bounds, facts
from mlxidx._mlx.traces import Check, Trace


def origins_of(stand_ins: Sequence[Any]) -> dict[object, int]:
    """The place of each integer array by its facts, by which a check knows it. Ask before the function runs."""
    return {known: place for place, x in enumerate(stand_ins) if (known := facts.of(x)) is not None}


class Judges:
    """The checks of a trace, without their evidence."""

    def __init__(self, trace: Trace, origins: dict[object, int], outputs: list[mx.array]) -> None:
        """Append the evidence to `outputs`."""
        self._checks = []
        for judge, evidence, excuse in trace.checks:
            by_place = (origins[excuse[0]], *excuse[1:]) if excuse and excuse[0] in origins else None
            self._checks.append((judge, slice(len(outputs), len(outputs) + len(evidence)), by_place))
            outputs += evidence

    def judge(self, leaves: Sequence[Any], outputs: Sequence[mx.array]) -> None:
        """Raise if the outputs fail a check. If they are still traced, the trace around takes over."""
        pending = []
        for judge, part, by_place in self._checks:
            excuse = None
            # An index that came in as it is needs no wait if its range is known, and is known from now on.
            if by_place and type(x := leaves[by_place[0]]) is Array and x.size:
                _, low, high = by_place
                if facts.lies_within(x, low, high):  # Waits.
                    continue
                excuse = bounds.excuse(x, low, high)
            pending.append(Check(judge, outputs[part], excuse))
        if pending:
            verify_all(pending)  # Waits.
