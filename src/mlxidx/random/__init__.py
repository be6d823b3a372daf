"""NumPy's interface to random numbers, on MLX's generator. A seed repeats its stream, which is not NumPy's."""

from typing import TYPE_CHECKING

from mlxidx._api.missing import explain_missing
from mlxidx.random._functions import (
    choice,
    exponential,
    normal,
    permutation,
    rand,
    randint,
    randn,
    random,
    seed,
    shuffle,
    standard_normal,
    uniform,
)  # fmt: skip
from mlxidx.random._generator import Generator, default_rng

__all__ = [
    "Generator", "choice", "default_rng", "exponential", "normal", "permutation", "rand", "randint", "randn", "random",
    "seed", "shuffle", "standard_normal", "uniform",
]  # fmt: skip

if not TYPE_CHECKING:  # A checker would accept any name.
    __getattr__ = explain_missing(__name__)


def __dir__() -> list[str]:
    return __all__
