"""Constants that keep their bits under `compile`.

MLX 0.32.5 prints a constant of one element into the source of a fused kernel. There -0.0 loses its sign, NaN its
payload and a complex number its last digits. An infinity may not compile, and a long integer gets no type.
The kernel's name has the constants without a gap between them, so `a * 12 + 3` may run the kernel of `a * 1 + 23`.
So a number that varies, such as a size, enters an elementwise operation only through `scalar`.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import get_ident
from typing import Final

import mlx.core as mx

from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.traces import TRACES, is_within
from mlxidx._mlx.tracing import is_traced

# A negative number nearer to zero than this may round to -0.0.
_TINY: Final = 2**-24
# For each thread within `shared_literals`, the literals by dtype and value.
_SEEN: Final[dict[int, dict[tuple[int, complex], mx.array]]] = {}


def _is_misprinted(value: complex) -> bool:
    """Whether a Python number may change as a constant of some dtype."""
    if isinstance(value, float):
        return not math.isfinite(value) or (-_TINY < value <= 0 and math.copysign(1, value) < 0)
    return isinstance(value, complex) or not -(2**31) <= value < 2**31


def _opaque(x: mx.array, operation: Callable[..., mx.array]) -> mx.array:
    """`x` behind an operation that costs nothing and cannot be fused, so that a kernel takes it as an input."""
    return operation(x, stream=mx.cpu if x.dtype == mx.float64 else None)


def literal(x: mx.array, value: complex) -> mx.array:
    """`x`, made of a Python number, in a form that our `compile` does not print, nor MLX's if it would misprint it."""
    if _is_misprinted(value):
        return _opaque(x, mx.contiguous)
    if not (TRACES and is_within("compile")):
        return x
    if (seen := _SEEN.get(get_ident())) is not None and (key := (code(x.dtype), value)) not in seen:
        seen[key] = _opaque(x, mx.contiguous)  # Not the one in use, which the function could evaluate too early.
    return _opaque(x, mx.contiguous)


@contextmanager
def shared_literals() -> Iterator[list[mx.array]]:
    """A list that at the end has one `literal` for each ordinary number, unless a trace around collects them.

    Make these the first outputs of the trace, and evaluate them once it is compiled. MLX 0.32.5 merges the equal
    literals into them and keeps them in its tape. A replay then takes them as they are, and spends no node on any.
    """
    literals: list[mx.array] = []
    is_outermost = get_ident() not in _SEEN
    try:
        _SEEN.setdefault(get_ident(), {})
        yield literals
    finally:
        if is_outermost:
            literals += _SEEN.pop(get_ident()).values()


def protected(x: mx.array) -> mx.array:
    """`x` in a form that our `compile` does not print. Call this if there are `TRACES`."""
    return _opaque(x, contiguous) if x.size == 1 and is_within("compile") and not is_traced(x) else x
