"""NumPy's own functions called on our arrays, which is how Dask and xarray compute.

A call that the namespace can answer stays in MLX and returns an `Array`. NumPy answers any other from the
array's values, as it would without these protocols.
"""

import inspect
import sys
from collections.abc import Callable, Collection
from functools import cache
from typing import Any, Final

import mlx.core as mx
import numpy as np

from mlxidx._api import creation, linear_algebra, manipulation, searching, skipping_nan
from mlxidx._api.elementwise import arithmetic
from mlxidx._api.interchange import asarray
from mlxidx._array.complex128 import Complex128Array
from mlxidx._base import dtypes

_Function = Callable[..., Any]

_OURS: Final = mx.array, Complex128Array
_NUMBERS: Final = int, float, complex, mx.Dtype, dtypes.Complex128, *_OURS


@cache
def _ufuncs() -> dict[np.ufunc, _Function]:
    """The namespace's function for each ufunc of the same name. `vecdot` takes its axis in another way."""
    namespace = vars(sys.modules["mlxidx"])
    names = [
        name for name in namespace["__all__"] if isinstance(getattr(np, name, None), np.ufunc) and name != "vecdot"
    ]
    return {getattr(np, name): namespace[name] for name in names} | {np.divmod: arithmetic.divmod}


def _full_like(a: Any, fill_value: Any, dtype: Any = None, order: Any = None, shape: Any = None) -> Any:
    return creation.full(a.shape if shape is None else shape, fill_value, dtype=a.dtype if dtype is None else dtype)


def _filled_like(fill_value: int) -> _Function:
    return lambda a, dtype=None, order=None, shape=None: _full_like(a, fill_value, dtype, order, shape)


# Each takes those of NumPy's arguments that it can serve. Reductions, `reshape` and the like need no entry,
# because NumPy calls the method of the same name.
_FUNCTIONS: Final[dict[_Function, _Function]] = {
    np.broadcast_to: lambda array, shape: manipulation.broadcast_to(array, shape),
    np.concatenate: lambda arrays, axis=0: manipulation.concat(arrays, axis=axis),
    np.empty_like: _filled_like(0),
    np.expand_dims: lambda a, axis: manipulation.expand_dims(a, axis=axis),
    np.flip: lambda m, axis=None: manipulation.flip(m, axis=axis),
    np.full_like: _full_like,
    np.ones_like: _filled_like(1),
    np.roll: lambda a, shift, axis=None: manipulation.roll(a, shift, axis=axis),
    np.stack: lambda arrays, axis=0: manipulation.stack(arrays, axis=axis),
    np.tensordot: lambda a, b, axes=2: linear_algebra.tensordot(a, b, axes=axes),
    np.where: lambda condition, x, y: searching.where(condition, x, y),
    np.zeros_like: _filled_like(0),
    **skipping_nan.FUNCTIONS,
}

_signature: Final = cache(inspect.signature)


def _is_numeric(value: Any) -> bool:
    """Whether an argument means the same to us as to NumPy. Strings, dates and masked arrays do not."""
    if value is None or isinstance(value, _NUMBERS):
        return True
    if isinstance(value, (list, tuple, range)):
        return all(map(_is_numeric, value))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        value = value.dtype
    return isinstance(value, (np.dtype, type)) and np.dtype(value).name in dtypes.BY_NAME


def _accepts(function: _Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        arguments = _signature(function).bind(*args, **kwargs).arguments
    except TypeError:
        return False
    # MLX chooses the layout itself, so `order` may be anything.
    return all(_is_numeric(value) for name, value in arguments.items() if name != "order")


def _has_own_protocol(kind: type, name: str) -> bool:
    """Whether `kind` is another library's array, such as Dask's, which wraps ours and must go first."""
    return not issubclass(kind, (*_OURS, np.ndarray)) and hasattr(kind, name)


def array_function(function: _Function, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Answer a NumPy function: in MLX where the namespace has it, and by NumPy's own code otherwise."""
    if any(_has_own_protocol(kind, "__array_function__") for kind in types):
        return NotImplemented
    if (ours := _FUNCTIONS.get(function)) and _accepts(ours, args, kwargs):
        return ours(*args, **kwargs)
    if implementation := getattr(function, "_implementation", None):
        return implementation(*args, **kwargs)
    return asarray(function(*args, **kwargs))  # A creation function that was given `like=`.


def _on_host(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Let NumPy compute. It writes to a copy of each of our arrays, which is then stored."""
    outputs = options.get("out", ())
    targets = inputs[:1] if method == "at" else outputs
    copies = {id(x): np.array(x) for x in targets if isinstance(x, _OURS)}  # Waits.

    def host(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(host, value))
        if id(value) in copies:
            return copies[id(value)]
        return np.asarray(value) if isinstance(value, _OURS) else value  # Waits.

    result = getattr(ufunc, method)(*host(inputs), **{name: host(value) for name, value in options.items()})
    for target in targets:
        if id(target) in copies:
            asarray(target, copy=False)[...] = copies[id(target)]
    if len(outputs) > 1:
        return tuple(made if given is None else given for given, made in zip(outputs, result, strict=True))
    return outputs[0] if outputs else result


def array_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Answer a ufunc, and with it the operators of an ndarray. `ndarray += x` updates the ndarray."""
    if any(_has_own_protocol(type(x), "__array_ufunc__") for x in (*inputs, *options.get("out", ()))):
        return NotImplemented
    if method == "__call__" and ufunc in _ufuncs() and options.keys() <= {"dtype"} and _is_numeric(inputs):
        result, dtype = _ufuncs()[ufunc](*inputs), options.get("dtype")
        # Dask names the dtype even where it changes nothing.
        if dtype is None or all(getattr(x, "dtype", object) == np.dtype(dtype) for x in (*inputs, result)):
            return result
    return _on_host(ufunc, method, inputs, options)
