"""The methods that reduce or scan an array, in MLX's and NumPy's spellings."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx

from mlxidx._api import elementwise, searching, statistics, utilities
from mlxidx._api.install import install_method
from mlxidx._api.interchange import asarray
from mlxidx._api.manipulation import flip, reshape
from mlxidx._api.methods import masked
from mlxidx._array.array import Array
from mlxidx._base.axes import many_axes, single_axis
from mlxidx._base.dtypes import DType
from mlxidx._boundary import complex128_by, public
from mlxidx._ops.moments import as_floating

_Function = Callable[..., Array]


def _install_reduction(name: str, function: _Function) -> None:
    def reduce(self: Array, /, axis: Any = None, *more: Any, **options: Any) -> Array:
        if more:
            # After the axis MLX takes `keepdims` and `ddof`, and NumPy takes `dtype`.
            names = ("keepdims", "ddof") if isinstance(more[0], int) else ("dtype",)
            if len(more) > len(names):
                raise TypeError(
                    f"{name} got {len(more)} arguments after the axis; pass those after {names[-1]} by name"
                )
            return function(self, axis=axis, **dict(zip(names, more, strict=False)), **options)
        return function(self, axis=axis, **options)

    reduce.__doc__ = function.__doc__
    install_method(name, reduce)


def _mean(x: Array, /, *, dtype: DType | None = None, **options: Any) -> Array:
    """The arithmetic mean, of the values converted to `dtype` if one is given."""
    return masked.mean(asarray(x, dtype=dtype), **options)


def _with_ddof(function: _Function) -> _Function:
    def spread(
        x: Array, /, *, dtype: DType | None = None, ddof: float = 0, correction: float | None = None, **options: Any
    ) -> Array:
        if ddof and correction is not None:
            raise ValueError(f"give ddof or correction, not both: got {ddof} and {correction}")
        return function(asarray(x, dtype=dtype), correction=ddof if correction is None else correction, **options)

    spread.__doc__ = function.__doc__
    return spread


def _refuse_complex128(*args: Any, **kwargs: Any) -> None:
    raise TypeError("this method is MLX's own, and MLX has no complex128; convert to complex64 with astype")


@public
@complex128_by(_refuse_complex128)
def _logsumexp(x: mx.array, /, *, axis: Any, keepdims: bool = False) -> mx.array:
    """MLX's `logsumexp`."""
    return mx.logsumexp(as_floating(x), many_axes(axis, x.ndim), keepdims)


def _install_scan(name: str, function: _Function) -> None:
    def scan(
        self: Array, /, axis: Any = None, dtype: DType | None = None, *, reverse: bool = False, inclusive: bool = True
    ) -> Array:
        x = self if axis is not None and self.ndim else reshape(self, (-1,))
        axis = single_axis(0 if axis is None else axis, x.ndim)
        result = function(flip(x, axis=axis) if reverse else x, axis=axis, dtype=dtype, include_initial=not inclusive)
        if inclusive and not reverse:
            return result
        result = result[(*[slice(None)] * axis, slice(x.shape[axis]))]
        return asarray(flip(result, axis=axis) if reverse else result, copy=True)

    scan.__doc__ = f"`{function.__name__}` along `axis`, or of the flattened array."
    install_method(name, scan)


def _install_mlx_scan(name: str, function: Callable[..., mx.array]) -> None:
    @public
    @complex128_by(_refuse_complex128)
    def scan(self: mx.array, /, axis: Any = None, *, reverse: bool = False, inclusive: bool = True) -> mx.array:
        axis = None if axis is None else single_axis(axis, self.ndim)
        return function(self, axis, reverse=reverse, inclusive=inclusive)

    scan.__doc__ = f"MLX's `{name}`."
    install_method(name, scan)


_REDUCTIONS: dict[str, _Function] = {
    "all": masked.with_identity(utilities.all, 1, elementwise.logical_and),
    "any": masked.with_identity(utilities.any, 0, elementwise.logical_or),
    "argmax": searching.argmax,
    "argmin": searching.argmin,
    "logsumexp": _logsumexp,
    "max": masked.extreme(statistics.max),
    "mean": _mean,
    "min": masked.extreme(statistics.min),
    "prod": masked.with_identity(statistics.prod, 1, elementwise.multiply),
    "std": _with_ddof(masked.spread(statistics.std, root=True)),
    "sum": masked.with_identity(statistics.sum, 0, elementwise.add),
    "var": _with_ddof(masked.spread(statistics.var, root=False)),
}

for _name, _function in _REDUCTIONS.items():
    _install_reduction(_name, _function)
_install_scan("cumsum", statistics.cumulative_sum)
_install_scan("cumprod", statistics.cumulative_prod)
_install_mlx_scan("cummax", mx.cummax)
_install_mlx_scan("cummin", mx.cummin)
_install_mlx_scan("logcumsumexp", lambda x, axis, **options: mx.logcumsumexp(as_floating(x), axis, **options))
