"""Putting a function on both array classes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from mlxidx._array.array import Array
from mlxidx._array.complex128 import Complex128Array
from mlxidx._base.device import on_stream

F = TypeVar("F", bound=Callable[..., Any])


def install(name: str, member: object) -> None:
    """Make `member` the attribute `name` of every array."""
    for cls in Array, Complex128Array:
        setattr(cls, name, member)


def _stored(result: Array, out: Any) -> Any:
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    out[...] = result
    return out


def install_method(name: str, function: Callable[..., Any]) -> None:
    """Install `function` with two more keywords: MLX's `stream` and NumPy's `out`."""

    @wraps(function)
    def call(*args: Any, stream: Any = None, out: Any = None, **kwargs: Any) -> Any:
        result = function(*args, **kwargs) if stream is None else on_stream(stream, function, *args, **kwargs)
        return result if out is None else _stored(result, out)

    call.__name__, call.__qualname__ = name, f"Array.{name}"
    install(name, call)


def method(function: F) -> F:
    """`install_method` as a decorator. A trailing underscore, which avoids a clash of names, is dropped."""
    install_method(function.__name__.removesuffix("_"), function)
    return function


def plain_method(function: F) -> F:
    """Install a function that computes no array, under its own name and with its own signature."""
    install(function.__name__, function)
    return function
