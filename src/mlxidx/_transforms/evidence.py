"""Carrying the evidence of a trace's checks out of it, as hidden outputs."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import mlx.core as mx

from mlxidx._array.array import Array
from mlxidx._base.axes import Shape
from mlxidx._base.checks import verify_all
from mlxidx._indexing import bounds, facts
from mlxidx._mlx.shapeless import is_shapeless
from mlxidx._mlx.traces import Check, Trace
from mlxidx._mlx.tracing import can_read


def origins_of(stand_ins: Sequence[Any]) -> dict[object, int]:
    """The place of each integer array by its facts, by which a check knows it. Ask before the function runs."""
    return {known: place for place, x in enumerate(stand_ins) if (known := facts.of(x)) is not None}


def _any(faults: list[mx.array]) -> mx.array:
    """Whether any flag is true. Those of one shape take one fused pass and one reduction."""
    by_shape: dict[Shape, list[mx.array]] = {}
    for flags in faults:
        by_shape.setdefault(flags.shape, []).append(flags)
    return reduce(mx.logical_or, [mx.any(reduce(mx.logical_or, alike)) for alike in by_shape.values()])


class Judges:
    """The checks of a trace, without their evidence."""

    def __init__(self, trace: Trace, origins: dict[object, int], outputs: list[mx.array]) -> None:
        """Append the evidence to `outputs`."""
        self._checks = []
        self._unflagged = []
        faults = []
        is_fused = trace.transform == "compile" and not is_shapeless()
        for judge, evidence, excuse, flags in trace.checks:
            by_place = (origins[excuse[0]], *excuse[1:]) if excuse and excuse[0] in origins else None
            self._checks.append((judge, slice(len(outputs), len(outputs) + len(evidence)), by_place))
            outputs += evidence
            if is_fused and flags and not by_place:
                faults.append(flags())
            else:
                self._unflagged.append(self._checks[-1])
        # While this output is false, the evidence of the checks that have flags is never computed.
        self._alarm = len(outputs) if faults else None
        outputs += [_any(faults)] if faults else []

    def judge(self, leaves: Sequence[Any], outputs: Sequence[mx.array]) -> None:
        """Raise if the outputs fail a check. If they are still traced, the trace around takes over."""
        pending = []
        is_quiet = self._alarm is not None and can_read(alarm := outputs[self._alarm]) and not alarm.item()  # Waits.
        for judge, part, by_place in self._unflagged if is_quiet else self._checks:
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
