"""`@public`, which makes a function of plain `mx.array`s part of the namespace.

The markers in its annotations say how each argument is read. float64 work runs on the CPU stream, a call with a
complex128 operand or result goes to NumPy, and results come back as `Array`.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar, overload

import array_api_compat.numpy as numpy_namespace
import mlx.core as mx
import numpy as np

from mlxidx._array.array import Array, without_parent, wrap
from mlxidx._array.complex128 import from_host, to_host
from mlxidx._array.scalars import as_mutable
from mlxidx._array.size_check import refuse_oversized
from mlxidx._base.convert import Rounded, as_array
from mlxidx._base.device import check_device
from mlxidx._base.dtypes import FallBackToNumPy, as_dtype
from mlxidx._base.foreign import fetched
from mlxidx._boundary.any_size import run_shapeless
from mlxidx._boundary.signatures import as_users_see_it, marker_of
from mlxidx._indexing import facts
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.shapeless import detect, is_unguarded
from mlxidx._mlx.streams import LOCK, with_cpu_fallback
from mlxidx._mlx.tape import adjust
from mlxidx._mlx.threads import GPU_IS_LOST, refuse_fork

P = ParamSpec("P")
R = TypeVar("R")
Named = TypeVar("Named", bound=NamedTuple)
F = TypeVar("F", bound=Callable[..., Any])

_Reader: TypeAlias = Callable[[Any], Any]


def present(result: Any) -> Any:
    """`result` with an `Array` for each plain array in it or in its tuples."""
    if type(result) in (mx.array, Rounded):
        return adjust(wrap, facts.share(unwrap(result), result))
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


def _counterpart(function: Callable[..., Any]) -> Callable[..., Any]:
    extension = function.__module__.split(".")[1:2]
    namespace = getattr(numpy_namespace, *extension) if extension in (["linalg"], ["fft"]) else numpy_namespace
    counterpart = function.__dict__.get("_counterpart") or getattr(namespace, function.__name__, None)
    if counterpart is None:
        raise TypeError(f"NumPy has no {function.__name__}, so name the code for complex128 with complex128_by")
    return counterpart


def _with_dtype_by_name(
    signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The same call with `dtype`, and all after it, as keywords, which is where the complex128 route looks for it."""
    dtype = signature.parameters.get("dtype")
    if dtype is None or dtype.kind is not dtype.POSITIONAL_OR_KEYWORD:
        return args, kwargs
    names = list(signature.parameters)
    place = names.index("dtype")
    return args[:place], dict(zip(names[place:], args[place:], strict=False)) | kwargs


def _through_numpy(counterpart: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    check_device(kwargs.pop("device", None))
    wants_bfloat16 = kwargs.get("dtype") is not None and as_dtype(kwargs["dtype"]) == mx.bfloat16
    if wants_bfloat16:  # NumPy has no such dtype, so its float32 result is rounded below.
        kwargs["dtype"] = mx.float32
    with np.errstate(all="ignore"):
        result = from_host(counterpart(*map(to_host, args), **{name: to_host(v) for name, v in kwargs.items()}))
    return wrap(as_array(result, mx.bfloat16)) if wants_bfloat16 else result


def _on_copy(counterpart: Callable[..., Any], destination: Any, place: int, name: str) -> Callable[..., Any]:
    """`counterpart`, writing to a copy of the argument at `place`, or called `name`, which `destination` then takes."""

    def call(*args: Any, **kwargs: Any) -> Any:
        copy = np.array(to_host(destination))
        if place < len(args):
            result = counterpart(*args[:place], copy, *args[place + 1 :], **kwargs)
        else:
            result = counterpart(*args, **{**kwargs, name: copy})
        destination[...] = copy
        return result

    return call


@overload
def public(function: Callable[P, mx.array]) -> Callable[P, Array]: ...
# Before plain tuples, which a named one would match too.
@overload
def public(function: Callable[P, Named]) -> Callable[P, Named]: ...
@overload
def public(function: Callable[P, tuple[mx.array, ...]]) -> Callable[P, tuple[Array, ...]]: ...
@overload
def public(function: Callable[P, R]) -> Callable[P, R]: ...
def public(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function of plain arrays part of the namespace, as this module's docstring describes."""
    by_place: list[tuple[int, _Reader]] = []
    by_name: dict[str, _Reader] = {}
    variadic: tuple[int, _Reader] | None = None
    target: tuple[int, str] | None = None
    signature, counterpart = inspect.signature(function), _counterpart(function)
    for place, parameter in enumerate(signature.parameters.values()):
        marker = marker_of(function, parameter)
        if marker is None:
            continue
        if parameter.kind is parameter.VAR_POSITIONAL:
            variadic = place, marker.read
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            by_place.append((place, marker.read))
        by_name[parameter.name] = marker.read
        target = (place, parameter.name) if marker.writes else target

    def on_mlx(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if GPU_IS_LOST:
            refuse_fork()
        converted, options = list(args), kwargs
        for place, read in by_place:
            if place < len(args):
                converted[place] = read(args[place])
        if variadic:
            converted[variadic[0] :] = map(variadic[1], args[variadic[0] :])
        for name in kwargs:
            if name in by_name:
                options = {**options, name: by_name[name](kwargs[name])}
        if detect() and is_unguarded():
            return run_shapeless(function, signature.bind(*converted, **options), present)
        result = with_cpu_fallback(function, *converted, **options)
        if type(result) is mx.array and args:
            source = args[0][0] if type(args[0]) in (list, tuple) and args[0] else args[0]
            result = adjust(without_parent, result, source)
        return present(result)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return on_mlx(args, kwargs)
        except FallBackToNumPy:
            args, kwargs = _with_dtype_by_name(signature, args, kwargs)
        signature.bind(*args, **kwargs)
        refuse_oversized(on_mlx, args, kwargs)
        if target is None:
            return _through_numpy(counterpart, args, kwargs)
        destination = args[target[0]] if target[0] < len(args) else kwargs[target[1]]
        return _through_numpy(_on_copy(counterpart, destination, *target), args, kwargs)

    @wraps(function)
    def write(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = tuple(map(fetched, args)), {name: fetched(value) for name, value in kwargs.items()}
        with LOCK:  # It reads the whole target and stores it again, which would undo another thread's write.
            return call(*args, **kwargs)

    @wraps(function)
    def create(*args: Any, **kwargs: Any) -> Any:
        return as_mutable(call(*args, **kwargs))

    # The creation functions are those that take a device. What they make 0-d is no scalar.
    result = create if "device" in signature.parameters else call if target is None else write
    result.__dict__["__signature__"] = shown = as_users_see_it(function)
    result.__annotations__ = {name: p.annotation for name, p in shown.parameters.items()}
    result.__annotations__["return"] = shown.return_annotation
    return result
