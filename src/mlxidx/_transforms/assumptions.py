"""What a compiled function takes for granted about its integer arguments, and knows about its results.

An index that a trace hides needs a route that is safe for any value. Most index arguments lie in range, so the trace
assumes that of those which do in the first call, and gets the routes of eager code. A replay only builds a graph.
If the assumptions fail for its arguments it is dropped unevaluated, and a trace that assumes less takes its place.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import mlx.core as mx

from mlxidx._array.array import Array
from mlxidx._indexing import facts


class Trust(IntEnum):
    """The most that a trace may assume of an argument."""

    NOTHING = 0
    RANGE = 1
    DISTINCT = 2


def examples_of(leaves: Sequence[Any], trust: Trust) -> dict[int, mx.array]:
    """The integer arrays by their places. Ask before any state is replaced by its placeholder."""
    arrays = ((place, x) for place, x in enumerate(leaves) if trust and type(x) is Array and x.size)
    return {place: facts.handle(x) for place, x in arrays if facts.of(x) is not None}


class Assumptions:
    """The facts that a finished trace has taken from its examples."""

    def __init__(self, origins: dict[Any, int], examples: dict[int, mx.array], trust: Trust) -> None:
        # Within another trace, or with compilation off, MLX hands over the values. What was read is no assumption.
        given = [(place, known) for known, place in origins.items() if place in examples and not known.exact]
        self._ranges = [(place, known.low, known.high) for place, known in given if known.low >= 0]
        self._distinct = [place for place, known in given if known.distinct and trust is Trust.DISTINCT]

    def most_trust(self, leaves: Sequence[Any]) -> Trust | None:
        """None if they hold for these arrays, and otherwise the most that another trace may assume."""
        for place, low, high in self._ranges:
            if not facts.lies_within(leaves[place], low, high):  # Waits.
                return Trust.NOTHING
        for place in self._distinct:
            if not facts.is_distinct(leaves[place], insist=True):
                return Trust.RANGE
        return None
