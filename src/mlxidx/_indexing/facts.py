"""What is known about the values of an integer array, so that an index is checked once, or never.

A `Facts` describes one immutable value, and every handle on that value may point to it. A write makes its target
`forget`. Only an `Array`, all of whose writes we see, and a private handle may have facts: never a user's plain
`mx.array`, and never a handle that is later updated in place. `_mlx.exposure` keeps other libraries' writes away.

    note(result, 0, n - 1, distinct=True)   say what a fresh result holds; `@public` passes it on to the `Array`
    inherit(result, x)                      the result holds only values of x
    handle(x)                               `unwrap(x)`, with the facts of x, and what is learnt later reaches x
    of(x), known_range(x)                   look up, without waiting
    value_range(x)                          the exact range: waits once, and is remembered
    kept(x, name, build)                    arrays derived from x, such as its grouping, in bounded memory

The placeholders of `compile` and `vmap` stand for other values too, so give them a range with `note`, never `share`.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, Final, TypeVar
from weakref import ref

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._base.convert import INTEGER_RANGE, leaf_types
from mlxidx._kernels import launch, span
from mlxidx._mlx import buffers, gaps, tape, traces
from mlxidx._mlx.compiling import cached_compile
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.exposure import EXPOSED, adopted
from mlxidx._mlx.memory import MAX_BYTES
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import LOCK, backend
from mlxidx._mlx.tracing import can_read, is_evaluated, schedule

Derived = TypeVar("Derived", bound=Sequence[mx.array])

INTEGRAL: Final = dtypes.codes(dtypes.INTEGRAL)

# Up to this many entries are read on the host, which costs less than a launch. Up to _LISTED, without NumPy.
FEW: Final = 4096
_LISTED: Final = 48
# From here one pass of a kernel beats MLX's two.
SPAN_KERNEL: Final = 2**20
# Up to this many are sorted on the host, to see whether any occurs twice.
_SORTED: Final = 2**14
# A pass over this many entries costs about as much as a wait for the device.
_ONE_WAIT: Final = 2**16
# All that `kept` holds at one time.
_KEPT_BYTES = MAX_BYTES // 32
_BEYOND: Final = 2**64


class Facts:
    """The facts of one value. Each entry lies in [low, high]; with `exact`, both occur."""

    __slots__ = ("__weakref__", "ascending", "distinct", "exact", "high", "is_near", "low", "owner", "source", "spent")

    def __init__(
        self,
        low: int = -_BEYOND,
        high: int = _BEYOND,
        exact: bool = False,
        distinct: bool | None = None,
        ascending: bool = False,
    ) -> None:
        self.low = low
        self.high = high
        self.exact = exact
        self.distinct = distinct  # No value occurs twice in the whole array. None if that is unknown.
        self.ascending = ascending  # In row-major order.
        self.source: Facts | None = None  # Of an array that holds all these values, and has no known range yet.
        self.owner: ref[mx.array] | None = None  # The `Array` that has this value, through which a source is read.
        self.is_near = False  # The host may read the array: it wrote it, or has wanted to before.
        self.spent = 0  # For a source, the work of reading its parts one by one.


class _Entry(ref[mx.array]):
    __slots__ = ("facts",)
    facts: Facts


# By the id of the array. An entry goes as its array dies, so before the id can be reused.
TABLE: Final[dict[int, _Entry]] = {}

# The classes that may be read without `unwrap`.
READ_AS_THEY_ARE: Final[set[type]] = {mx.array}
WATCHED: Final[dict[type, Callable[[Any, bool], mx.array | None]]] = {}
# Least recently used first.
_kept: Final[dict[tuple[ref[Facts], Hashable], Sequence[mx.array]]] = {}


def watch(kind: type, root_of: Callable[[Any, bool], mx.array | None]) -> None:
    """Name the class whose writes all call `forget`.

    `root_of(view, once)` is the array whose entries a view holds, with `once` each at most once, or else None.
    """
    READ_AS_THEY_ARE.add(kind)
    WATCHED[kind] = root_of


def attach(x: mx.array, known: Facts) -> mx.array:
    """Point `x`, which is returned, to the facts of its value."""
    # No Python code runs as `x` dies. Ctrl-C could cut that short, and leave these facts to the next array with its id.
    entry = _Entry(x, partial(TABLE.pop, key := id(x)))
    entry.facts = known
    TABLE[key] = entry
    return x


def forget(x: mx.array) -> None:
    """`x` is about to stand for another value."""
    TABLE.pop(id(x), None)


def note(
    x: mx.array, low: int, high: int, *, exact: bool = False, distinct: bool = False, ascending: bool = False
) -> mx.array:
    """Record that the fresh result `x`, which is returned, lies in [low, high]. MLX's scatter will rely on it.

    If the range depends only on shapes and options, `tape.adjust(note, ...)` lets the call be recorded.
    """
    if tape.ACTIVE:
        tape.log("spoil")
    return attach(x, Facts(low, high, exact and x.size > 0, distinct or None, ascending))


def share(copy: mx.array, x: mx.array) -> mx.array:
    """Give `copy`, which is returned and has the value of `x`, the facts that `x` has."""
    entry = TABLE.get(id(x))
    return copy if entry is None else attach(copy, entry.facts)


def _own(x: mx.array) -> Facts | None:
    """The record of `x`. An integer `Array` gets an empty one if it has none."""
    if (entry := TABLE.get(id(x))) is not None:
        return entry.facts
    if (root_of := WATCHED.get(type(x))) is None or code(x.dtype) not in INTEGRAL:
        return None
    known = Facts()
    known.owner = ref(x)
    attach(x, known)
    if (root := root_of(x, False)) is not None:
        _derive(known, root)
    return known


def _owner(source: Facts) -> mx.array | None:
    """The array that a source describes, unless it has died or been written."""
    x = source.owner() if source.owner else None
    return x if x is not None and (entry := TABLE.get(id(x))) is not None and entry.facts is source else None


def _derive(known: Facts, x: mx.array) -> None:
    if (whole := _current(x)) is None:
        return
    known.low, known.high = whole.low, whole.high
    if whole.high < _BEYOND:
        return
    if whole.source is not None and _owner(whole.source) is not None:
        known.source = whole.source
        return
    if type(x) in WATCHED:
        whole.owner = ref(x)
    if whole.owner is not None:
        whole.source, known.source = None, whole


def _current(x: mx.array) -> Facts | None:
    known = _own(x) if (entry := TABLE.get(id(x))) is None else entry.facts
    if known is not None and (source := known.source) is not None and source.high < _BEYOND:
        known.low, known.high, known.source = max(known.low, source.low), min(known.high, source.high), None
    return known


def of(x: mx.array) -> Facts | None:
    """The facts of `x`, if it has or can keep any. This never waits."""
    if tape.ACTIVE:  # What the call does next depends on more than shapes.
        tape.log("spoil")
    return _current(x)


def known_range(x: mx.array) -> tuple[int, int] | None:
    """Bounds on the entries of `x`, which they need not reach. This never waits."""
    known = of(x)
    return None if known is None or known.high == _BEYOND else (known.low, known.high)


def same(copy: mx.array, x: mx.array) -> mx.array:
    """`share` for a reshaped `copy`, through which `x` also learns."""
    known = _own(x)
    return copy if known is None else attach(copy, known)


def handle(x: mx.array) -> mx.array:
    """A plain handle on `x` that shares its facts, those learnt later too."""
    if code(x.dtype) not in INTEGRAL:
        return unwrap(adopted(x) if EXPOSED else x)
    with LOCK:
        return same(unwrap(adopted(x) if EXPOSED and id(x) not in TABLE else x), x)


def inherit(result: mx.array, x: mx.array) -> mx.array:
    """Record that the fresh `result`, which is returned, holds only values that `x` holds."""
    return tape.adjust(_inherit, result, x) if tape.ACTIVE else _inherit(result, x)


def _inherit(result: mx.array, x: mx.array) -> mx.array:
    if id(x) in TABLE or (type(x) in WATCHED and code(x.dtype) in INTEGRAL):
        known = Facts()
        _derive(known, x)
        attach(result, known)
    return result


def join(result: mx.array, *parts: mx.array) -> mx.array:
    """Record that the fresh `result`, which is returned, holds only values of these arrays."""
    low, high = _BEYOND, -_BEYOND
    for known in map(of, parts):
        if known is None or known.high == _BEYOND:
            return result
        low, high = min(low, known.low), max(high, known.high)
    return attach(result, Facts(low, high))


def _range_on_gpu(x: mx.array) -> tuple[int, int] | None:
    if x.size >= SPAN_KERNEL and launch.enabled():
        (ends,) = cached_compile(span.span, mx.stop_gradient(x))
        if not can_read(ends):  # Waits.
            return None
        listed: Any = ends.tolist()
        if max(map(abs, listed)) < span.SATURATED:
            return listed[0], listed[1]
    low, high = mx.min(x), mx.max(x)
    return (int(low), int(high)) if can_read(low, high) else None  # Waits.


def _read_range(x: mx.array) -> tuple[int, int] | None:
    is_few = x.nbytes <= 8 if gaps.host_read_moves_memory() else x.size <= FEW
    if not (is_few or backend() == "cpu"):
        return _range_on_gpu(x)  # Waits.
    return _range_on_host(x) if can_read(x) else None  # Waits.


def _range_on_host(x: mx.array) -> tuple[int, int]:
    if x.ndim == 1 and x.size <= _LISTED:
        listed: Any = x.tolist()
        return min(listed), max(listed)
    values = buffers.glance(x)
    if x.size <= _ONE_WAIT:  # These start faster than `min` and `max`.
        return values.item(values.argmin()), values.item(values.argmax())
    return int(values.min()), int(values.max())


def value_range(x: mx.array) -> tuple[int, int] | None:
    """The least and greatest of some integers, or None if a trace hides them. Only the first call waits."""
    with LOCK:
        known, values = of(x), unwrap(x)
    if known is not None and known.exact:
        return known.low, known.high
    found = _read_range(values)  # Waits.
    if known is not None and found is not None:
        known.low, known.high = found
        known.exact, known.source = True, None
    return found


def from_host(x: mx.array) -> mx.array:
    """Note the range of the fresh `x`, which is returned, if it holds integers that the host has just written."""
    if code(x.dtype) in INTEGRAL and 0 < x.size <= _ONE_WAIT:
        known = Facts(*_range_on_host(x), exact=True)
        known.is_near = True
        attach(x, known)
    return x


def converted(result: mx.array, source: Any) -> mx.array:
    """Pass on to the fresh `result`, which is returned, what is known of the array or host data it was made from."""
    if code(result.dtype) not in INTEGRAL:
        return result
    if not isinstance(source, mx.array):
        kinds = leaf_types(source) if type(source) is not np.ndarray and result.size <= _ONE_WAIT else ()
        return result if any(issubclass(kind, mx.array) for kind in kinds) else from_host(result)
    if code(source.dtype) not in INTEGRAL:
        return result
    # Even a range that comes later is still right after a cast that holds every value.
    have, want = INTEGER_RANGE[source.dtype], INTEGER_RANGE[result.dtype]
    low, high = (have[0], have[-1]) if have[0] in want and have[-1] in want else known_range(source) or (-_BEYOND, 0)
    return inherit(result, source) if low in want and high in want else result


def range_within(x: mx.array, low: int, high: int) -> tuple[int, int] | None:
    """Bounds on the nonempty `x` inside [low, high], or else its exact range. None if a trace hides it."""
    known = of(x)
    if known is not None and (source := known.source) is not None and (whole := _owner(source)) is not None:
        # Slices and gathers of one array keep coming. Once they have cost as much as the whole, that is read.
        source.spent += max(4 * x.size, _ONE_WAIT)
        if source.spent >= whole.size:
            value_range(whole)  # Waits.
            of(x)
    if known is not None and low <= known.low and known.high <= high:
        return known.low, known.high
    return value_range(x)  # Waits.


def lies_within(x: mx.array, low: int, high: int) -> bool:
    """Whether all of the nonempty `x` lies in [low, high]. False if a trace hides it."""
    found = range_within(x, low, high)  # Waits.
    return found is not None and low <= found[0] and found[1] <= high


def assume_within(x: mx.array, high: int) -> bool:
    """Whether the hidden `x` comes from a placeholder whose example lies in [0, high]. If so, that is now its range."""
    if (trace := traces.current()) is None or (known := of(x)) is None:
        return False
    origin = known.source or known
    if (example := trace.examples.get(origin)) is None or not lies_within(example, 0, high):  # Waits.
        return False
    origin.low, origin.high = 0, min(origin.high, high)
    return True


def is_distinct(x: mx.array, insist: bool = False) -> bool:
    """True only if no value occurs twice in `x`. This never waits: it looks only at a few that were read before.

    Where the host's read moves the array, only the second call looks, or one that is told to `insist`.
    """
    if x.size == 1:
        return True
    if (entry := TABLE.get(id(x))) is None:
        return False
    known = entry.facts
    if traces.TRACES and (trace := traces.current()) and trace.assumes_distinct and known in trace.examples:
        known.distinct = is_distinct(trace.examples[known], insist=True) or None
    if known.distinct is None and known.exact and x.size <= _SORTED:
        if (insist or known.is_near or not gaps.host_read_moves_memory()) and (is_evaluated(x) or can_read(x)):
            values = buffers.glance(x).flatten()
            values.sort()
            known.distinct = not np.count_nonzero(values[1:] == values[:-1])
        known.is_near = True
    if known.distinct is None and type(x) in WATCHED and (root := WATCHED[type(x)](x, True)) is not None:
        known.distinct = is_distinct(root) or None
    return bool(known.distinct)


def _release(dead: ref[Facts]) -> None:
    for key in [key for key in _kept.copy() if key[0] is dead]:
        _kept.pop(key, None)


def kept(x: mx.array, name: Hashable, build: Callable[[], Derived] | None = None) -> Derived | None:
    """The arrays that `build()` derives from `x`, which are kept under `name` while `x` keeps its value.

    The first call starts their evaluation. Without `build`, this only looks.
    """
    if (known := _own(x)) is None:
        return build and build()
    key = ref(known, _release), name
    with LOCK:
        if (found := _kept.pop(key, None)) is not None:
            _kept[key] = found
            return found  # type: ignore[return-value]
    if build is None:
        return None
    built = build()
    # What a placeholder went into is of no use after its trace.
    if schedule(*built) or can_read(*built):  # Waits, under `grad`.
        with LOCK:
            _kept[key] = built
            while sum(part.nbytes for parts in _kept.copy().values() for part in parts) > _KEPT_BYTES:
                del _kept[next(iter(_kept))]
    return built
