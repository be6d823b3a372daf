"""The AttributeError for a name that NumPy or MLX has and we do not."""

from collections.abc import Callable
from functools import cache
from typing import Final, NoReturn

import mlx.core as mx
import numpy as np

# By the path below the package. Some are names that NumPy 2 has dropped.
_INSTEAD: Final = {
    name: advice
    for names, advice in {
        "Inf Infinity infty PINF": "xp.inf",
        "NaN NAN": "xp.nan",
        "alltrue": "xp.all",
        "sometrue": "xp.any",
        "apply_along_axis apply_over_axes vectorize frompyfunc": "xp.vmap",
        "asanyarray": "xp.asarray",
        "asfortranarray": 'xp.array(x, order="F")',
        "bitwise_not": "xp.invert",
        "byte": "xp.int8",
        "ubyte": "xp.uint8",
        "short": "xp.int16",
        "ushort": "xp.uint16",
        "intc": "xp.int32",
        "uintc": "xp.uint32",
        "int long longlong": "xp.int64",
        "uint uintp ulong ulonglong": "xp.uint64",
        "half": "xp.float16",
        "single": "xp.float32",
        "float float_ longdouble": "xp.float64",
        "csingle": "xp.complex64",
        "complex complex_ cdouble clongdouble": "xp.complex128",
        "contiguous": "xp.ascontiguousarray",
        "cummax": "xp.maximum.accumulate",
        "cummin": "xp.minimum.accumulate",
        "degrees": "xp.rad2deg",
        "radians": "xp.deg2rad",
        "ediff1d": "xp.diff(xp.ravel(x))",
        "errstate seterr geterr": "nothing in its place: floating-point errors never warn",
        "flatten": "xp.ravel",
        "fromfunction": "function(*xp.indices(shape))",
        "in1d": "xp.isin",
        "product": "xp.prod",
        "rollaxis": "xp.moveaxis",
        "row_stack": "xp.vstack",
        "topk": "xp.top_k",
    }.items()
    for name in names.split()
}


@cache
def _names_in(library: object, path: tuple[str, ...]) -> frozenset[str]:
    for part in path:
        library = getattr(library, part)
    return frozenset(name for name in dir(library) if not name.startswith("_"))


def advice(path: tuple[str, ...], name: str) -> str:
    """The end of the message for `name` in the submodule at `path`, if NumPy or MLX has it."""
    dotted = ".".join((*path, name))
    if dotted in _INSTEAD:
        return f"; use {_INSTEAD[dotted]}"
    ways = []
    if name in _names_in(mx, path):
        ways.append(f"mlx.core.{dotted}, which takes these arrays and follows MLX's rules")
    if name in _names_in(np, path):
        ways.append(f"numpy.{dotted}, which takes these arrays and computes on the CPU, outside any transform")
    return f"; use {', or '.join(ways)}. Pass an array that it returns to xp.asarray" if ways else ""


def explain_missing(module: str) -> Callable[[str], NoReturn]:
    """The `__getattr__` of `module`. It forwards nothing, for SciPy and scikit-learn take a name to be ours."""
    path = tuple(module.split(".")[1:])

    def __getattr__(name: str) -> NoReturn:
        raise AttributeError(f"module {module!r} has no attribute {name!r}{advice(path, name)}")

    return __getattr__
