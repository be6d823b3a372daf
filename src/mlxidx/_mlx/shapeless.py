"""Graphs for `mx.compile(shapeless=True)`, which runs Python once and replays the graph at other sizes.

Any size that Python has read is then stale. So a result is either built from the sizes at replay, with the functions
here, or is pinned: made to depend on a reshape that MLX refuses for other sizes.
"""

import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, TypeVar

import mlx.core as mx

from mlxidx._mlx.objects import mlx_set, unwrap
from mlxidx._mlx.streams import backend, with_cpu_fallback
from mlxidx._mlx.tape import step
from mlxidx._mlx.threads import GPU_IS_LOST, refuse_fork
from mlxidx._mlx.traces import current, is_within
from mlxidx._mlx.tracing import UNKNOWN, can_read, drawing, is_differentiated, is_traced

R = TypeVar("R")

# The primitives for which MLX 0.32.5 cannot infer a shape, as they are named in a drawing of the graph.
_PRIMITIVES: Final = "AsStrided|Cholesky|CustomTransforms|Depends|FFT|Inverse|LUF|Pad|QRF|Scatter|Slice|Split|SVD|View"
_NEVER_REPLAYED: Final = re.compile(rf'label ="({_PRIMITIVES})[" ]')
_REMEDY: Final = "use mlxidx.compile, which traces again for new sizes, or leave out shapeless=True"

_state: Final = threading.local()


_TRUE: Final = mx.array(True)

# The threads whose last `detect` found a shapeless trace. It is nearly always empty, which a fast path sees at no cost.
DETECTED: Final[set[int]] = set()


def detect() -> bool:
    """Whether this thread is tracing for a shapeless replay. Call this wherever a user's plain array comes in.

    Only then does MLX 0.32.5 make a broadcast depend on the other operands when it has nothing to do.
    """
    if GPU_IS_LOST:
        refuse_fork()
    try:
        mx.broadcast_arrays(_TRUE, UNKNOWN)[0].item()
    except (ValueError, RuntimeError):
        DETECTED.add(threading.get_ident())
        return True
    if DETECTED:
        DETECTED.discard(threading.get_ident())
    return False


def is_shapeless() -> bool:
    """`detect`, for arrays that have already come in. MLX hands a traced function only plain ones."""
    return bool(DETECTED) and detect()


def spread(value: mx.array, x: mx.array) -> mx.array:
    """`value`, broadcast against the shape that `x` has at replay."""
    return mx.broadcast_arrays(value, x)[0]


def reduced(
    reduction: Callable[..., mx.array], x: mx.array, axes: Sequence[int], keepdims: bool, neutral: float | None = None
) -> mx.array:
    """MLX's `reduction` over axes that count from the front. Without a `neutral` value, repeats must not change it.

    On the CPU, MLX 0.32.5 crashes in a replay where all these axes have length 1. So there one of length 2 is added.
    """
    if not (axes and is_shapeless() and backend() == "cpu"):
        return step(reduction, x, axes, keepdims)
    x = mx.expand_dims(x, -1)
    pairs = mx.where(mx.array([True, False]), x, x if neutral is None else mx.array(neutral).astype(x.dtype))
    result = reduction(pairs, [*axes, x.ndim - 1], keepdims)
    return mx.squeeze(result, -1) if keepdims else result


def _others(x: mx.array, axis: int) -> list[int]:
    return [other for other in range(x.ndim) if other != axis]


def _line(x: mx.array, axis: int) -> mx.array:
    """Bools with the length of `x` along `axis`, and length 1 along its other axes."""
    return reduced(mx.all, spread(_TRUE, x), _others(x, axis), True)


def places(x: mx.array, axis: int) -> mx.array:
    """The positions along `axis` at replay, as int32 that broadcast against `x`."""
    return mx.cumsum(_line(x, axis), axis, inclusive=False)


def extent(x: mx.array, axis: int) -> mx.array:
    """The length of `axis` at replay, as int64. The cost follows that length, and not the size of `x`."""
    line = spread(_TRUE, x)
    for other in _others(x, axis):
        line = mx.take_along_axis(line, mx.zeros((1,) * x.ndim, mx.uint32), other)
    return reduced(mx.sum, spread(mx.array(1, mx.int64), line), range(x.ndim), False, 0)


def _witness(arrays: Sequence[mx.array]) -> mx.array:
    """True, in a graph that MLX refuses to replay unless `arrays` have their present shapes."""
    lines = [mx.reshape(_line(x, axis), (x.shape[axis], *[1] * x.ndim)) for x in arrays for axis in range(x.ndim)]
    return mx.all(mx.concatenate([mx.array([True, True]), *map(mx.flatten, lines)]))


def refuse_replay(what: str) -> None:
    """Raise if this is a shapeless trace."""
    if detect():
        raise ValueError(f"mx.compile(shapeless=True) cannot replay {what}; {_REMEDY}")


def require_replayable(name: str, results: Sequence[mx.array]) -> None:
    """Say what to change, where MLX would only name a primitive."""
    if found := _NEVER_REPLAYED.search(drawing(results)):
        raise ValueError(f"{name} needs MLX's {found[1]}, which mx.compile(shapeless=True) cannot replay; {_REMEDY}")


def pinned(name: str, results: Sequence[mx.array], arrays: Sequence[mx.array]) -> list[mx.array]:
    """`results`, which MLX will replay only while `arrays` keep their shapes. Its error gives no advice, so warn."""
    require_replayable(name, results)
    if not (shapes := [x.shape for x in arrays if x.ndim]):
        return list(results)
    if is_within("compile"):  # Ours then traces for each set of shapes.
        refuse_replay(name)
    message = f"{name} fixes the shapes {shapes}, so mx.compile(shapeless=True) will refuse others in a [reshape] error"
    warnings.warn(f"{message}; {_REMEDY}", RuntimeWarning, stacklevel=2)
    witness = with_cpu_fallback(_witness, arrays)
    # A fused kernel would give an empty axis the length 1 of another operand.
    results = [x if x.size else with_cpu_fallback(mx.zeros, x.shape, x.dtype) for x in results]
    return [with_cpu_fallback(mx.where, witness, result, result) for result in results]


def arrays_in(value: Any) -> Iterator[mx.array]:
    """The arrays in nested lists and tuples."""
    if isinstance(value, mx.array):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from arrays_in(item)


def is_unguarded() -> bool:
    """Whether a call must go through `guarded`. The calls within a guarded one are covered by it."""
    return is_shapeless() and not getattr(_state, "is_guarded", False)


def unless_replayed(custom: Callable[..., R], plain: Callable[..., R]) -> Callable[..., R]:
    """A custom function of arrays, which MLX 0.32.5 cannot replay or export, or `plain` where that will do."""

    def call(*arrays: mx.array) -> R:
        if not (is_shapeless() or is_within("export")):
            return custom(*arrays)
        if not is_differentiated(*arrays):
            return plain(*arrays)
        if is_unguarded():
            refuse_replay("this function's derivative")
        return custom(*arrays)

    return call


def guarded(
    name: str, run: Callable[[], R], operands: Any, twin: Callable[[], Any] | None = None, target: Any = None
) -> R:
    """`run()`, which reads `operands` and may write to `target`, with results that are right at replay or refused.

    `twin` gives the same values from the sizes at replay, or None if it cannot. `run` still checks the arguments,
    and decides the dtypes and what is a view.
    """
    traced = [unwrap(x) for x in arrays_in(operands) if is_traced(x)]
    checks = trace.checks if (trace := current()) else []
    earlier = len(checks)
    _state.is_guarded = True
    try:
        result = run()
    finally:
        _state.is_guarded = False
    outputs = list(arrays_in([result, target]))
    if not traced:
        can_read(*outputs)  # Waits. As constants they need no replay.
        return result
    stale = slice(earlier, len(checks))
    if twin and all(x.size for x in traced) and (found := with_cpu_fallback(twin)) is not None:
        del checks[stale]  # They hold sizes, and the twin has made its own.
        values = [with_cpu_fallback(mx.astype, new, x.dtype) for new, x in zip(arrays_in(found), outputs, strict=True)]
    else:
        values = pinned(name, outputs, traced)
    for output, value in zip(outputs, values, strict=True):
        mlx_set(output, (), value)
    return result
