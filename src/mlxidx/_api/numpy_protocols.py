"""NumPy's own functions called on our arrays, which is also how Dask and xarray compute.

Every call gives NumPy's values and dtype. One that the namespace can answer stays in MLX and returns an `Array`. NumPy
answers any other from the arrays' values, unless a transform is tracing them.
"""

import dis
import sys
from collections.abc import Callable, Collection, Iterator
from functools import partial
from types import EllipsisType, FrameType, NoneType
from typing import Any, Final

import mlx.core as mx
import numpy as np

from mlxidx._api import numpy_names
from mlxidx._api.elementwise.ufunc_options import write_out
from mlxidx._api.interchange import asarray
from mlxidx._api.numpy_names import WEAK, Function
from mlxidx._array.complex128 import Complex128Array
from mlxidx._base import dtypes
from mlxidx._base.convert import leaf_types
from mlxidx._mlx.tracing import can_read, is_traced

_OURS: Final = mx.array, Complex128Array
# These mean the same to us as to NumPy. Dates, subclasses of ndarray and other libraries' objects need not.
_PLAIN: Final = (
    *_OURS, *WEAK, np.bool_, np.number, str, slice, NoneType, EllipsisType, type, np.dtype, mx.Dtype, dtypes.Complex128
)  # fmt: skip
_OPERATORS: Final = dis.opmap["BINARY_OP"], dis.opmap["COMPARE_OP"]
_COMPARISONS: Final = np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal

# These read only shapes and dtypes, and answer with NumPy's own objects.
_DESCRIBING: Final = frozenset[Function](
    {np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.common_type, np.iscomplexobj, np.isrealobj}
)


def _has_own_protocol(kind: type, name: str) -> bool:
    """Whether `kind` is another library's array, such as Dask's, which wraps ours and must go first."""
    return not issubclass(kind, (*_OURS, np.ndarray)) and hasattr(kind, name)


def _is_plain(arguments: tuple[Any, ...]) -> bool:
    kinds = leaf_types(arguments) - {np.ndarray, type(numpy_names.NOT_GIVEN)}
    return np.timedelta64 not in kinds and all(issubclass(kind, _PLAIN) for kind in kinds)


def _arrays(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _arrays(item)
    elif isinstance(value, _OURS):
        yield value


def _replaced(value: Any, replace: Callable[[Any], Any]) -> Any:
    if type(value) is dict:
        return {name: _replaced(item, replace) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_replaced(item, replace) for item in value)
    return replace(value) if isinstance(value, _OURS) else value


def _is_any_traced(arguments: tuple[Any, ...]) -> bool:
    """Integers carry no gradient, so only `compile` and `vmap` count for them."""
    arrays = [x for x in _arrays(arguments) if isinstance(x, mx.array)]
    return any(is_traced(x) if x.dtype in dtypes.INEXACT else not can_read(x) for x in arrays)  # Waits.


def _in_mlx(compute: Callable[[], Any], arguments: tuple[Any, ...]) -> Any:
    """The result of `compute` under NumPy's dtype rules, or NotImplemented if it does not take these arguments."""
    if not _is_plain(arguments):
        return NotImplemented
    try:
        return dtypes.with_float64_default(compute)
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        # NumPy has either an answer or the right error. Under a trace it has neither.
        if not isinstance(error, TypeError) and _is_any_traced(arguments):
            raise
        return NotImplemented


def _on_host(name: str, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any], written: Any = ()) -> Any:
    """Let NumPy compute, on the memory of our arrays. Where it returns `out`, so do we."""
    if _is_any_traced((args, *kwargs.values())):
        raise TypeError(
            f"NumPy would compute {name} with these arguments itself, which grad, jvp, vmap and compile cannot trace; "
            "use functions of mlxidx, or pass np.asarray(x) for a value that needs no gradient"
        )
    # NumPy writes to copies of the known targets, for `ufunc.at` would not notice that an ndarray is read-only.
    targets = {id(x): x for x in _arrays((written, kwargs.get("out")))}
    there = {id(x): np.array(x) if id(x) in targets else np.asarray(x) for x in _arrays((args, *kwargs.values()))}
    args_there, kwargs_there = _replaced((args, kwargs), lambda x: there[id(x)])
    result = function(*args_there, **kwargs_there)  # Waits.
    for key, target in targets.items():
        target[...] = asarray(there[key], dtype=target.dtype)
    outputs = {id(there[key]): target for key, target in targets.items()}
    if type(result) is tuple:
        return tuple(outputs.get(id(item), item) for item in result)
    return outputs.get(id(result), result)


def _stand_in(x: Any) -> Any:
    return np.broadcast_to(np.zeros((), dtypes.TO_NUMPY[x.dtype]), x.shape)


def array_function(function: Any, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Answer a NumPy function: in MLX where the namespace has it, and by NumPy's own code otherwise."""
    if any(_has_own_protocol(kind, "__array_function__") for kind in types):
        return NotImplemented
    if not hasattr(function, "_implementation"):  # A creation function that was given `like=`.
        return asarray(_on_host(function.__name__, function, args, kwargs))
    if function in _DESCRIBING:
        return function._implementation(*_replaced(args, _stand_in), **_replaced(kwargs, _stand_in))
    args, kwargs = numpy_names.with_out_by_name(function, args, kwargs)
    if ours := numpy_names.counterpart(function):
        result = _in_mlx(partial(numpy_names.call, function, ours, args, kwargs), (args, *kwargs.values()))
        if result is not NotImplemented:
            return result
    # A subclass of ndarray may override the function, and gets its turn once our arrays are out of the way.
    has_subclass = any(kind is not np.ndarray and issubclass(kind, np.ndarray) for kind in types)
    return _on_host(function.__name__, function if has_subclass else function._implementation, args, kwargs)


def _is_at_operator(caller: FrameType | None) -> bool:
    """Whether the program says `ndarray * x`. NumPy makes the very call for it that `np.multiply(ndarray, x)` makes."""
    return caller is not None and caller.f_code.co_code[caller.f_lasti] in _OPERATORS


def _as_numpys_loop(
    ufunc: np.ufunc,
    ours: Function,
    *inputs: Any,
    dtype: Any = None,
    out: tuple[Any, ...] = (),
    casting: Any = "same_kind",
    **options: Any,
) -> Any:
    """`ours` on the dtypes that `ufunc` would compute in."""
    operands = [x if type(x) in WEAK else asarray(x) for x in inputs]
    given = [type(x) if type(x) in WEAK else dtypes.TO_NUMPY[x.dtype] for x in operands]
    wanted = {} if dtype is None else {"signature": (None,) * ufunc.nin + (np.dtype(dtype),) * ufunc.nout}
    loop = ufunc.resolve_dtypes((*given, *[None] * ufunc.nout), casting=casting, **wanted)  # type: ignore[arg-type]
    # NumPy has no bfloat16, so where it would compute in float32 our own promotion decides.
    keeps_bfloat16 = dtype is None and any(x.dtype == mx.bfloat16 for x in _arrays(operands))
    if not keeps_bfloat16:
        operands = [x if type(x) in WEAK else asarray(x, dtype=to) for x, to in zip(operands, loop, strict=False)]
    result = ours(*operands, **options)
    if dtypes.TO_NUMPY[(result[0] if ufunc.nout > 1 else result).dtype] != loop[ufunc.nin]:
        return NotImplemented
    if not out:
        return result
    if ufunc.nout > 1 or not isinstance(out[0], _OURS) or out[0].shape != result.shape:
        return NotImplemented
    return write_out(result, out[0], options.get("where", True), casting)


def array_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Answer a ufunc, and with it the operators of an ndarray. `ndarray += x` updates the ndarray."""
    if any(_has_own_protocol(type(x), "__array_ufunc__") for x in (*inputs, *options.get("out", ()))):
        return NotImplemented
    result, arguments = NotImplemented, (inputs, *options.values())
    ours = numpy_names.counterpart(ufunc)
    if ours and method == "__call__":
        left = inputs[0]
        if isinstance(left, (np.ndarray, np.generic)) and not options and _is_at_operator(sys._getframe(1).f_back):
            if _is_plain(arguments) and left.dtype.name in dtypes.BY_NAME:
                # For a comparison NumPy makes a 0-d array of its scalar.
                return ours(np.asarray(left)[()] if not left.ndim and ufunc in _COMPARISONS else left, *inputs[1:])
        else:
            result = _in_mlx(partial(_as_numpys_loop, ufunc, ours, *inputs, **options), arguments)
    elif own_method := getattr(ours, method, None):
        result = _in_mlx(partial(own_method, *inputs, **options), arguments)
    if result is not NotImplemented:
        return result
    return _on_host(ufunc.__name__, getattr(ufunc, method), inputs, options, inputs[:1] if method == "at" else ())
