"""Which function of the namespace answers each of NumPy's, and how NumPy's arguments become its own."""

import inspect
import sys
from collections.abc import Callable, Set
from functools import cache
from typing import Any, Final, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._api import data_types, joining, manipulation, routines, set_routines
from mlxidx._api.elementwise import comparison
from mlxidx._api.interchange import asarray
from mlxidx._base import dtypes
from mlxidx._base.dtypes import DType

Function: TypeAlias = Callable[..., Any]

NOT_GIVEN: Final = inspect.signature(np.sum).parameters["initial"].default
WEAK: Final = int, float, complex
_BY_POSITION: Final = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD


def _concatenate(arrays: Any, /, axis: int | None = 0, out: Any = None, **options: Any) -> Any:
    """NumPy's promotes a Python number among the arrays by its kind alone."""
    if axis is None and isinstance(arrays, (list, tuple)) and any(type(x) in WEAK for x in arrays):
        return NotImplemented
    return joining.concatenate(arrays, axis, out, **options)


def _broadcast_arrays(*arrays: Any) -> Any:
    """An ndarray must come back as a view of itself. zarr goes on to read it as a dtype that only NumPy has."""
    return NotImplemented if any(type(x) is np.ndarray for x in arrays) else manipulation.broadcast_arrays(*arrays)


def _unique(*args: Any, **options: Any) -> Any:
    """`equal_nan=False` is how array-api-compat asks, for a library that has chosen NumPy and expects an ndarray.

    scikit-learn does so while its array API dispatch is off, and hands the result's dtype to `np.isdtype`.
    """
    return set_routines.unique(*args, **options) if options.get("equal_nan", True) else NotImplemented


def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    return routines.bincount(x, None if weights is None else asarray(weights, dtype=mx.float64), minlength)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    """Our `clip` keeps a float dtype, and NumPy's promotes."""
    bounds = min if a_min is None else a_min, max if a_max is None else a_max
    x = asarray(a)
    given = (bound if type(bound) in WEAK else asarray(bound) for bound in bounds if bound is not None)
    return comparison.clip(asarray(x, dtype=data_types.result_type(x, *given)), *bounds)


# Where the standard's function has another meaning than NumPy's. None leaves it to NumPy.
_EXCEPTIONS: Final[dict[Function, Function | None]] = {
    np.bincount: _bincount,
    np.broadcast_arrays: _broadcast_arrays,
    np.clip: _clip,
    np.concatenate: _concatenate,
    np.unique: _unique,
    # NumPy's results may be real, and its default tolerance is another.
    **dict.fromkeys([np.linalg.eig, np.linalg.eigvals, np.linalg.pinv]),
}

# With an argument of one of these dtypes NumPy's result has another dtype than ours, so NumPy computes it.
_ODD_DTYPES: Final[dict[Function, Set[DType]]] = {
    np.angle: frozenset({mx.bool_, mx.int8, mx.uint8, mx.int16, mx.uint16}),
    np.ix_: dtypes.INTEGRAL - {mx.int64},
    **dict.fromkeys([np.round, np.around], frozenset({mx.bool_})),
    **dict.fromkeys([np.fft.hfft, np.fft.irfft, np.fft.irfft2, np.fft.irfftn], frozenset({mx.float16})),
}


@cache
def _by_name() -> dict[Function, Function | None]:
    xp = sys.modules["mlxidx"]
    modules = (xp, np), (xp.linalg, np.linalg), (xp.fft, np.fft), (xp.lib.stride_tricks, np.lib.stride_tricks)
    found = {
        getattr(theirs, name): getattr(ours, name)
        for ours, theirs in modules
        for name in ours.__all__
        if callable(vars(theirs).get(name))
    }
    return {**found, **_EXCEPTIONS}


def counterpart(function: Function) -> Function | None:
    """The function that answers NumPy's `function` or ufunc in MLX, if there is one."""
    return _by_name().get(function)


@cache
def _parameters(function: Function) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # Before NumPy 2.4, its compiled functions have no signature.
        return {}


@cache
def _places(function: Function) -> list[str]:
    return [name for name, parameter in _parameters(function).items() if parameter.kind in _BY_POSITION]


def with_out_by_name(
    function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The same call, with `out` and all after it as keywords."""
    names = _places(function)
    place = names.index("out") if "out" in names else len(args)
    return args[:place], dict(zip(names[place:], args[place:], strict=False)) | kwargs


def _is_default(value: Any, parameter: inspect.Parameter | None) -> bool:
    default = NOT_GIVEN if parameter is None else parameter.default
    return value is NOT_GIVEN or (type(value) is type(default) and value == default)


def _our_name(name: str, function: Function, ours: Function) -> str:
    """The same name, or else that of our parameter in the same place, as `x` is for NumPy's `a`."""
    if name not in _parameters(ours):
        for theirs, own in zip(_places(function), _places(ours), strict=False):
            if theirs == name and own not in _parameters(function):
                return own
    return name


def call(function: Function, ours: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call `ours` with arguments that were meant for NumPy's `function`.

    TypeError says that it lacks one of them, and NotImplemented that its answer would not be NumPy's.
    """
    if (odd := _ODD_DTYPES.get(function)) and any(dtypes.as_dtype(x.dtype) in odd for x in args if hasattr(x, "dtype")):
        return NotImplemented
    theirs = _parameters(function)
    if len(args) > len(_places(function)) or any(p.kind is p.VAR_POSITIONAL for p in _parameters(ours).values()):
        return ours(*args, **kwargs)
    given = dict(zip(_places(function), args, strict=False)) | kwargs
    named = {
        _our_name(name, function, ours): value
        for name, value in given.items()
        if not _is_default(value, theirs.get(name))
    }
    for name, parameter in _parameters(ours).items():
        if name not in named and name in theirs:
            default = theirs[name].default
            is_needed = parameter.default is parameter.empty or default is not None
            if is_needed and default is not NOT_GIVEN and default is not parameter.empty:
                named[name] = default
    leading = []
    for name in _places(ours):
        if name not in named:
            break
        leading.append(named.pop(name))
    result = ours(*leading, **named)
    # NumPy's std, for one, has a complex dtype that it is given, and ours is real.
    if given.get("dtype") is not None and given.get("out") is None and hasattr(result, "dtype"):
        return result if result.dtype == dtypes.as_dtype(given["dtype"]) else NotImplemented
    return result
