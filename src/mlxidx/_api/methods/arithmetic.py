"""The elementwise methods."""

from typing import Any, Unpack

import mlx.core as mx
import numpy as np

from mlxidx._api.elementwise import arithmetic, comparison, transcendental
from mlxidx._api.methods.base import Methods, Options, run
from mlxidx._array.array import Array
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._ops.reductions.moments import as_floating


@public
@complex128_by(lambda x: 1 / np.sqrt(x))
def _rsqrt(x: ArrayLike, /) -> mx.array:
    return mx.rsqrt(as_floating(x))


class Arithmetic(Methods):
    """The elementwise methods."""

    __slots__ = ()

    def abs(self, /, **options: Unpack[Options]) -> Array:
        """The absolute value."""
        return run(arithmetic.abs, self, **options)

    def conj(self, /, **options: Unpack[Options]) -> Array:
        """The complex conjugate."""
        return run(arithmetic.conj, self, **options)

    def cos(self, /, **options: Unpack[Options]) -> Array:
        """The cosine."""
        return run(transcendental.cos, self, **options)

    def exp(self, /, **options: Unpack[Options]) -> Array:
        """The exponential."""
        return run(transcendental.exp, self, **options)

    def log(self, /, **options: Unpack[Options]) -> Array:
        """The natural logarithm."""
        return run(transcendental.log, self, **options)

    def log10(self, /, **options: Unpack[Options]) -> Array:
        """The logarithm to base 10."""
        return run(transcendental.log10, self, **options)

    def log1p(self, /, **options: Unpack[Options]) -> Array:
        """`log(1 + x)`."""
        return run(transcendental.log1p, self, **options)

    def log2(self, /, **options: Unpack[Options]) -> Array:
        """The logarithm to base 2."""
        return run(transcendental.log2, self, **options)

    def reciprocal(self, /, **options: Unpack[Options]) -> Array:
        """`1 / x`."""
        return run(arithmetic.reciprocal, self, **options)

    def sin(self, /, **options: Unpack[Options]) -> Array:
        """The sine."""
        return run(transcendental.sin, self, **options)

    def sqrt(self, /, **options: Unpack[Options]) -> Array:
        """The square root."""
        return run(transcendental.sqrt, self, **options)

    def square(self, /, **options: Unpack[Options]) -> Array:
        """`x * x`."""
        return run(arithmetic.square, self, **options)

    conjugate = conj

    def rsqrt(self, /, **options: Unpack[Options]) -> Array:
        """The reciprocal of the square root."""
        return run(_rsqrt, self, **options)

    def round(self, /, decimals: int = 0, **options: Unpack[Options]) -> Array:
        """Round to `decimals` places, with ties to even. A negative number rounds to tens, hundreds and so on."""
        return run(arithmetic.round_decimals, self, decimals, **options)

    def clip(self, /, min: Any = None, max: Any = None, **options: Unpack[Options]) -> Array:
        """Limit each element to the range from `min` to `max`."""
        return run(comparison.clip, self, min=min, max=max, **options)
