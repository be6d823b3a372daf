"""How a program is declared."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    """`build(lib, inputs, **counts)` sets the program up, and returns a call that runs it and gives its results."""

    build: Callable
    sizes: dict[str, tuple[int, int]]
    tolerance: float

    def counts(self, size: str, scale: float) -> dict[str, int]:
        return {
            name: small if size == "small" else max(small, round(large * scale))
            for name, (small, large) in self.sizes.items()
        }


def program(tolerance: float = 1e-3, **sizes: tuple[int, int]):
    """Give each count's small and large value. `tolerance` is a share of a result's greatest magnitude."""
    return lambda build: Program(build, sizes, tolerance)


def big_table(lib, inputs, rows: int, width: int):
    """A table that is filled on the device, because drawing and loading it would outlast the program."""
    return lib.load(inputs.uniform((rows, 1))) * lib.load(inputs.uniform(width))
