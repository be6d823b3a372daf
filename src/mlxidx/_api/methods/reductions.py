"""The methods that reduce or scan an array, in MLX's and NumPy's spellings."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, Unpack

import mlx.core as mx

from mlxidx._api import (
    manipulation,
    masked,
    searching,
    statistics,
    utilities,
)
from mlxidx._api.elementwise import arithmetic, logic
from mlxidx._api.interchange import asarray
from mlxidx._api.methods.base import Methods, Options, run
from mlxidx._api.options import read_for
from mlxidx._array.array import Array
from mlxidx._base.axes import many_axes, single_axis
from mlxidx._boundary.markers import ArrayLike
from mlxidx._boundary.public import complex128_by, public
from mlxidx._boundary.recorded import recorded
from mlxidx._ops.reductions.moments import as_floating

Axes: TypeAlias = int | Sequence[int] | None


def _named(more: tuple[Any, ...]) -> dict[str, Any]:
    """The arguments after the axis: MLX takes `keepdims` and `ddof` there, and NumPy takes `dtype`."""
    if not more:
        return {}
    names = ("keepdims", "ddof") if isinstance(more[0], int) else ("dtype",)
    if len(more) > len(names):
        raise TypeError(f"got {len(more)} arguments after the axis; pass those after {names[-1]} by name")
    return dict(zip(names, more, strict=False))


def _input(x: Any, named: dict[str, Any]) -> Any:
    return x if named.get("out") is None else read_for(x, named.get("dtype"), named["out"])


def _refuse_complex128(*args: Any, **kwargs: Any) -> None:
    raise TypeError("this method is MLX's own, and MLX has no complex128; convert to complex64 with astype")


@public
@complex128_by(_refuse_complex128)
def _logsumexp(x: ArrayLike, /, *, axis: Axes, keepdims: bool = False) -> mx.array:
    return mx.logsumexp(as_floating(x), many_axes(axis, x.ndim), keepdims)


def _scan(
    function: Callable[..., Array], x: Array, axis: int | None, dtype: Any, reverse: bool, inclusive: bool
) -> Array:
    x = x if x.ndim == 1 or (axis is not None and x.ndim) else manipulation.reshape(x, (-1,))
    axis = single_axis(0 if axis is None else axis, x.ndim)
    result = function(
        manipulation.flip(x, axis=axis) if reverse else x, axis=axis, dtype=dtype, include_initial=not inclusive
    )
    if inclusive and not reverse:
        return result
    result = result[(*[slice(None)] * axis, slice(x.shape[axis]))]
    return asarray(manipulation.flip(result, axis=axis) if reverse else result, copy=True)


@public
@complex128_by(_refuse_complex128)
def _mlx_scan(name: str, x: ArrayLike, axis: int | None, reverse: bool, inclusive: bool) -> mx.array:
    axis = None if axis is None else single_axis(axis, x.ndim)
    return getattr(mx, name)(
        as_floating(x) if name == "logcumsumexp" else x, axis, reverse=reverse, inclusive=inclusive
    )


class Reductions(Methods):
    """The methods that reduce or scan. Reductions take their function's options, and NumPy's `where` and `initial`."""

    __slots__ = ()

    @recorded
    def all(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """Whether every element is nonzero."""
        return run(
            masked.with_identity, utilities.all, 1, logic.logical_and, self, axis=axis, **_named(more), **options
        )

    @recorded
    def any(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """Whether some element is nonzero."""
        return run(masked.with_identity, utilities.any, 0, logic.logical_or, self, axis=axis, **_named(more), **options)

    @recorded
    def argmax(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """The index of the first NaN, or else of the first maximum."""
        return run(searching.argmax, self, axis=axis, **_named(more), **options)

    @recorded
    def argmin(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """The index of the first NaN, or else of the first minimum."""
        return run(searching.argmin, self, axis=axis, **_named(more), **options)

    def logsumexp(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """MLX's `logsumexp`."""
        return run(_logsumexp, self, axis=axis, **_named(more), **options)

    @recorded
    def max(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """The greatest element."""
        return run(masked.without_identity, statistics.max, self, axis=axis, **_named(more), **options)

    @recorded
    def mean(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """The arithmetic mean."""
        options = dict(**_named(more), **options)
        return run(masked.mean, _input(self, options), axis=axis, **options)

    @recorded
    def min(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """The least element."""
        return run(masked.without_identity, statistics.min, self, axis=axis, **_named(more), **options)

    @recorded
    def prod(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """The product."""
        options = dict(**_named(more), **options)
        return run(
            masked.with_identity, statistics.prod, 1, arithmetic.multiply, _input(self, options), axis=axis, **options
        )

    def std(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """The standard deviation."""
        options = dict(**_named(more), **options)
        return run(masked.variance, True, _input(self, options), axis=axis, **options)

    @recorded
    def sum(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """The sum."""
        options = dict(**_named(more), **options)
        return run(masked.with_identity, statistics.sum, 0, arithmetic.add, _input(self, options), axis=axis, **options)

    def var(self, /, axis: Axes = None, *more: Any, **options: Any) -> Array:
        """The variance."""
        options = dict(**_named(more), **options)
        return run(masked.variance, False, _input(self, options), axis=axis, **options)

    @recorded
    def cumsum(
        self,
        /,
        axis: int | None = None,
        dtype: Any = None,
        *,
        reverse: bool = False,
        inclusive: bool = True,
        **options: Unpack[Options],
    ) -> Array:
        """Running sums along `axis`, or of the flattened array."""
        x = _input(self, {"dtype": dtype, **options})
        return run(_scan, statistics.cumulative_sum, x, axis, dtype, reverse, inclusive, **options)

    @recorded
    def cumprod(
        self,
        /,
        axis: int | None = None,
        dtype: Any = None,
        *,
        reverse: bool = False,
        inclusive: bool = True,
        **options: Unpack[Options],
    ) -> Array:
        """Running products along `axis`, or of the flattened array."""
        x = _input(self, {"dtype": dtype, **options})
        return run(_scan, statistics.cumulative_prod, x, axis, dtype, reverse, inclusive, **options)

    def cummax(
        self, /, axis: int | None = None, *, reverse: bool = False, inclusive: bool = True, **options: Unpack[Options]
    ) -> Array:
        """MLX's `cummax`."""
        return run(_mlx_scan, "cummax", self, axis, reverse, inclusive, **options)

    def cummin(
        self, /, axis: int | None = None, *, reverse: bool = False, inclusive: bool = True, **options: Unpack[Options]
    ) -> Array:
        """MLX's `cummin`."""
        return run(_mlx_scan, "cummin", self, axis, reverse, inclusive, **options)

    def logcumsumexp(
        self, /, axis: int | None = None, *, reverse: bool = False, inclusive: bool = True, **options: Unpack[Options]
    ) -> Array:
        """MLX's `logcumsumexp`."""
        return run(_mlx_scan, "logcumsumexp", self, axis, reverse, inclusive, **options)
