"""Random inputs, drawn once for all the libraries that run a program."""

import math

import numpy as np

from benchmarks.indexing.inputs import Draw


class Inputs:
    """After `rewind`, the same calls give the same arrays without drawing them again."""

    def __init__(self, seed: int):
        self.draw = Draw([seed], 1)
        self.drawn: list[np.ndarray] = []
        self.calls = 0

    def rewind(self) -> None:
        self.calls = 0

    def _next(self, make) -> np.ndarray:
        if self.calls == len(self.drawn):
            self.drawn.append(make())
        self.calls += 1
        return self.drawn[self.calls - 1]

    def uniform(self, shape, low: float = -1, high: float = 1) -> np.ndarray:
        return self._next(lambda: self.draw.rng.random(shape, np.float32) * (high - low) + low)

    def weights(self, *shape: int) -> np.ndarray:
        """Matrices whose products keep the variance of their inputs."""
        limit = math.sqrt(3 / shape[-2])
        return self.uniform(shape, -limit, limit)

    def indices(self, count: int, length: int, order: str = "random") -> np.ndarray:
        return self._next(lambda: self.draw.indices(count, length, order))

    def degrees(self, indices: np.ndarray, length: int) -> np.ndarray:
        """How often each index occurs, and at least 1."""
        return self._next(lambda: np.bincount(indices, minlength=length).clip(1).astype(np.float32))
