"""Reading a function's annotations: the marker of each parameter, and the signature that users see."""

import inspect
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from types import EllipsisType, NoneType, UnionType
from typing import Annotated, Any, Final, Literal, Union, get_args, get_origin

import mlx.core as mx

from mlxidx._array.array import Array
from mlxidx._boundary.markers import Marker

_UNIONS: Final = Union, UnionType
# These are passed on as they are, alone or in unions, tuples and sequences.
_PLAIN: Final = bool, int, float, complex, str, NoneType
# MLX takes only `True` and `False` for a flag.
_FLAG: Final = Marker("bool", bool)


def _is_plain(annotation: Any) -> bool:
    origin = get_origin(annotation)
    if origin in (*_UNIONS, tuple, Sequence):
        return all(isinstance(part, EllipsisType) or _is_plain(part) for part in get_args(annotation))
    return origin is Literal or annotation is None or annotation in _PLAIN


def _or_none(marker: Marker) -> Marker:
    read = marker.read
    return Marker(f"{marker} | None", lambda value: None if value is None else read(value), marker.writes)


def _marker(annotation: Any) -> Marker | None:
    if annotation is bool:
        return _FLAG
    parts = get_args(annotation)
    if get_origin(annotation) is Annotated and isinstance(parts[1], Marker):
        return parts[1]
    if get_origin(annotation) in _UNIONS and parts[1:] == (NoneType,) and (marker := _marker(parts[0])):
        return _or_none(marker)
    return None


def marker_of(function: Callable[..., Any], parameter: inspect.Parameter) -> Marker | None:
    """The marker of a parameter, or None for a plain one. Any other annotation would turn its conversion off."""
    marker = _marker(parameter.annotation)
    if parameter.kind is parameter.VAR_KEYWORD or not (marker or _is_plain(parameter.annotation)):
        raise TypeError(
            f"parameter {parameter} of {function.__qualname__} needs a marker of {Marker.__module__} or a plain type, "
            "and that not as a string"
        )
    return marker


def _as_returned(annotation: Any) -> Any:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in _UNIONS:
        return reduce(operator.or_, map(_as_returned, parts))
    if origin in (tuple, list):
        return origin[tuple(map(_as_returned, parts))]
    return Array if annotation is mx.array else annotation


def as_users_see_it(function: Callable[..., Any]) -> inspect.Signature:
    """The signature with each marker's name in its place, and `Array` for `mx.array` in the result."""
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=_marker(p.annotation) or p.annotation) for p in signature.parameters.values()]
    return signature.replace(parameters=parameters, return_annotation=_as_returned(signature.return_annotation))
