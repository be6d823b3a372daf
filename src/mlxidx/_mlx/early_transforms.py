"""Counting the transforms that a program took from MLX before it imported mlxidx, as `nesting` counts later ones.

Their holders cannot be reached, so the calls of their class are intercepted. A program that has none pays nothing.
"""

import gc
import sys
from collections.abc import Mapping
from typing import Any

import mlx.core as mx
from mlx.utils import tree_flatten

from mlxidx._mlx import nesting
from mlxidx._mlx.objects import intercept_calls


def _kind(function: object) -> nesting.Kind | None:
    """MLX 0.32.5 has one class for all transformed functions, which differ in the options that they hold."""
    _, *options, _ = gc.get_referents(function)
    if not options:
        return "reverse"  # Or `mx.checkpoint`, for which that is only cautious.
    kinds = {type(leaf[1]) for leaf in tree_flatten(options)}
    return "vmap" if kinds - {type(None)} == {int} else None


def _identity(function: object) -> tuple[int, ...]:
    return id(function), *map(id, gc.get_referents(function))


def install() -> None:
    """Call this before `nesting.install`."""
    cls = type(mx.grad(id))
    found = [x for x in gc.get_objects() if type(x) is cls]
    kinds = {_identity(x): kind for x in found if (kind := _kind(x))}
    if not kinds:
        return
    mlx_call = cls.__call__

    def noting(function: object, /, *args: Any, **kwargs: Any) -> Any:
        nesting.primals().append(nesting.UNSEEN)
        return mlx_call(function, *args, **kwargs)

    calls = {"reverse": nesting.counted(noting, "reverse"), "vmap": nesting.counted(mlx_call, "vmap")}

    def call(function: object, /, *args: Any, **kwargs: Any) -> Any:
        return calls.get(kinds.get(_identity(function), ""), mlx_call)(function, *args, **kwargs)

    intercept_calls(cls, call)


def redirect(originals: Mapping[str, Any]) -> None:
    """Send the program's calls of these functions, wherever it keeps them, to those that have their names now."""
    if not originals:
        return
    replacements = {id(old): getattr(mx, name) for name, old in originals.items()}
    cls = type(next(iter(originals.values())))
    mlx_call = cls.__call__

    def call(function: object, /, *args: Any, **kwargs: Any) -> Any:
        if id(function) in replacements and not sys._getframe(1).f_globals.get("__name__", "").startswith("mlxidx."):
            return replacements[id(function)](*args, **kwargs)
        return mlx_call(function, *args, **kwargs)

    intercept_calls(cls, call)
