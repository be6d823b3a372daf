"""The way into and out of every public function.

A function under `@public` is written for plain `mx.array`. Its annotations say how each argument is read:

- `mx.array`: anything array-like arrives as a plain handle, with MLX's own operators.
- `Operand`: the same, but Python and NumPy scalars arrive as Python scalars.
- `Operand | np.float32`: the same, but a NumPy float32 arrives as an array, so its precision is known.
- `Sequence[mx.array]`: a list of plain handles.
- `Array`: an MLX array arrives as the user's own object, to be viewed or returned as it is.
- `Target`: the same, for a function that writes to it. Nothing else is accepted.
- `DType`: an MLX dtype.
- `bool`: the truth of the value, since MLX takes only `True` and `False`.

Any of them may also be `| None`. A parameter called `device` is checked. float64 work runs on the CPU
stream, a call with a complex128 operand or result goes to NumPy, and results come back as `Array`.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import cache, wraps
from typing import Annotated, Any, Final, ParamSpec, TypeAlias, TypeVar, overload

import array_api_compat.numpy as numpy_namespace
import mlx.core as mx
import numpy as np

from mlxidx._array.array import Array, own
from mlxidx._array.complex128 import Complex128Array, from_host, to_host
from mlxidx._array.rehearsal import refuse_oversized
from mlxidx._base.convert import Rounded, as_argument, as_array, handle, python_number
from mlxidx._base.device import LOCK, check_device, routed
from mlxidx._base.dtypes import DType, NeedsComplex128, as_dtype, native

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

Operand: TypeAlias = mx.array | bool | int | float | complex
Target: TypeAlias = Annotated[Array, "written in place"]

_Reader: TypeAlias = Callable[[Any], Any]


def _read_array(value: Any) -> mx.array:
    if isinstance(value, mx.array):
        return handle(value)
    if isinstance(value, Complex128Array):
        raise NeedsComplex128
    return routed(as_argument, value)


def _read_arrays(values: Any) -> list[mx.array]:
    if isinstance(values, Iterator):  # The complex128 route would find it used up.
        raise TypeError(f"arrays must be given in a list or tuple, not a {type(values).__name__}")
    return [_read_array(value) for value in values]


def _read_operand(value: Any) -> Operand:
    if isinstance(value, (np.number, np.bool_)):
        return python_number(value)
    return value if isinstance(value, (int, float, complex)) else _read_array(value)


def _read_object(value: Any) -> mx.array:
    return value if isinstance(value, mx.array) else own(handle(_read_array(value)))


def _read_target(value: Any) -> mx.array:
    if not isinstance(value, (mx.array, Complex128Array)):
        raise TypeError(f"cannot write in place to a {type(value).__name__}; make it an array with asarray first")
    return _read_object(value)


def _optional(read: _Reader) -> _Reader:
    return lambda value: None if value is None else read(value)


_READERS: Final[dict[Any, _Reader]] = {
    mx.array: _read_array,
    Operand: _read_operand,
    Operand | np.float32: lambda value: as_array(value) if isinstance(value, np.float32) else _read_operand(value),
    Sequence[mx.array]: _read_arrays,
    Array: _read_object,
    Target: _read_target,
    bool: bool,
    DType: lambda value: native(as_dtype(value)),
}
_READERS.update({annotation | None: _optional(read) for annotation, read in _READERS.items()})


def present(result: Any) -> Any:
    """`result` with an `Array` for each plain array in it or in its tuples."""
    if type(result) in (mx.array, Rounded):
        return own(handle(result))
    if isinstance(result, tuple):
        items = map(present, result)
        return result._make(items) if hasattr(result, "_make") else tuple(items)
    return result


def complex128_by(counterpart: Callable[..., Any]) -> Callable[[F], F]:
    """Under `@public`: name the NumPy code for complex128, if it is not the function of the same name.

    `counterpart` receives and returns ndarrays. It is not given `device`.
    """

    def mark(function: F) -> F:
        function.__dict__["_counterpart"] = counterpart
        return function

    return mark


_signature: Final = cache(inspect.signature)


def _through_numpy(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    _signature(function).bind(*args, **kwargs)
    check_device(kwargs.pop("device", None))
    wants_bfloat16 = kwargs.get("dtype") is not None and as_dtype(kwargs["dtype"]) == mx.bfloat16
    if wants_bfloat16:  # NumPy has no such dtype, so its float32 result is rounded below.
        kwargs["dtype"] = mx.float32
    extension = function.__module__.rpartition(".")[2]
    namespace = getattr(numpy_namespace, extension) if extension in ("linalg", "fft") else numpy_namespace
    counterpart = function.__dict__.get("_counterpart") or getattr(namespace, function.__name__)
    with np.errstate(all="ignore"):
        result = from_host(counterpart(*map(to_host, args), **{name: to_host(v) for name, v in kwargs.items()}))
    return own(as_array(result, mx.bfloat16)) if wants_bfloat16 else result


@overload
def public(function: Callable[P, mx.array]) -> Callable[P, Array]: ...
@overload
def public(function: Callable[P, R]) -> Callable[P, R]: ...
def public(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function of plain arrays part of the namespace, as this module's docstring describes."""
    by_place: list[tuple[int, _Reader]] = []
    by_name: dict[str, _Reader] = {}
    variadic: tuple[int, _Reader] | None = None
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        read = check_device if parameter.name == "device" else _READERS.get(parameter.annotation)
        if read is None:
            continue
        if parameter.kind is parameter.VAR_POSITIONAL:
            variadic = place, read
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            by_place.append((place, read))
        by_name[parameter.name] = read

    def on_mlx(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        converted, options = list(args), kwargs
        for place, read in by_place:
            if place < len(args):
                converted[place] = read(args[place])
        if variadic:
            converted[variadic[0] :] = map(variadic[1], args[variadic[0] :])
        for name in kwargs:
            if name in by_name:
                options = {**options, name: by_name[name](kwargs[name])}
        return present(routed(function, *converted, **options))

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return on_mlx(args, kwargs)
        except NeedsComplex128:
            pass
        refuse_oversized(on_mlx, args, kwargs)
        return _through_numpy(function, args, kwargs)

    @wraps(function)
    def write(*args: Any, **kwargs: Any) -> Any:
        with LOCK:  # It reads the whole target and stores it again, which would undo another thread's write.
            return call(*args, **kwargs)

    return write if _read_target in by_name.values() else call
