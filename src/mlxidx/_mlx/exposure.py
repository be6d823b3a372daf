"""Keeps mlxidx's arrays out of the memory that other libraries can write to.

MLX shares one buffer among an array, its reshapes, its slices and their lazy results, and `np.asarray(plain)` or DLPack
*exposes* that buffer to writes that nobody sees. A copy could thus change with its original, and an index after its
check. So the two are parted at both crossings. A plain array gets memory of its own before it is exposed, and one that
may lie in exposed memory is copied as it comes into mlxidx.

Until mlxidx is first given an array or makes one, exports are only noted, and MLX behaves as it does alone.
"""

import gc
from collections.abc import Callable
from functools import wraps
from typing import Any, Final
from weakref import WeakValueDictionary, finalize, ref

import mlx.core as mx
import numpy as np

from mlxidx._mlx import buffers, tape, threads
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.memory import contiguous
from mlxidx._mlx.nesting import is_transforming
from mlxidx._mlx.objects import intercept_buffer, mlx_get, mlx_set, replace_functions
from mlxidx._mlx.streams import GPU, LOCK, with_cpu_fallback
from mlxidx._mlx.traces import TRACES
from mlxidx._mlx.tracing import any_traced, can_read, is_evaluated

_INTEGRAL: Final = frozenset(code(getattr(mx, f"{sign}int{bits}")) for sign in ("", "u") for bits in (8, 16, 32, 64))
# Beyond this many exposed buffers of one size, a copy costs less than a search.
_MOST_SEARCHED: Final = 64

UNWATCHED: Final = ["unwatched"]  # Empty once exports have been looked for.
_LENT: Final = "lent"  # DLPack has shared memory, and does not tell when that ends.
_EARLY: Final = "early"  # The bytes that MLX held before the import, which it may have lent.
# The holders of exposed memory by their ids, and those three names. While it is empty, `adopted` does nothing.
EXPOSED: Final[dict[int | str, Any]] = dict.fromkeys(UNWATCHED)
# By the size of a buffer: the same holders, and an address in each buffer that has been lent.
_by_size: Final[dict[int, tuple[WeakValueDictionary[int, mx.array], set[int]]]] = {}
# The classes that see to their own exports.
GUARDED: Final[set[type]] = set()


def _is_any_known() -> bool:
    return len(EXPOSED) > (_EARLY in EXPOSED) + len(UNWATCHED)


def _alike(x: mx.array) -> tuple[WeakValueDictionary[int, mx.array], set[int]]:
    if not _is_any_known():
        _by_size.clear()
    size = mx.get_array_buffer_size(x)
    return _by_size.get(size) or _by_size.setdefault(size, (WeakValueDictionary(), set()))


def note(holder: mx.array) -> None:
    """The memory of the evaluated `holder`, which nobody updates, is exposed for as long as that lives. Hold `LOCK`."""
    key, forget = id(holder), EXPOSED.pop
    _alike(holder)[0][key] = holder
    EXPOSED[key] = ref(holder, lambda _: forget(key, None))


def _note_lent(x: mx.array) -> None:
    with LOCK:
        if is_evaluated(x) and x.size:
            if len(addresses := _alike(x)[1]) <= _MOST_SEARCHED:
                addresses.add(buffers.address(x))
            EXPOSED[_LENT] = None


def keep_with(owner: object, holder: mx.array) -> None:
    """Keep `holder` alive for as long as `owner`."""
    finalize(owner, id, holder)


# The latest holder of each exposed array, by the array's id.
_latest: Final = WeakValueDictionary[int, mx.array]()
# Those that DLPack has been given, kept so that a later export shares their memory.
_lent_holders: Final[dict[int, mx.array]] = {}


def _shares_memory(a: mx.array, b: mx.array) -> bool:
    return mx.get_array_buffer_size(a, b) < mx.get_array_buffer_size(a) + mx.get_array_buffer_size(b)


def _lazy_copy(x: mx.array) -> mx.array:
    # With two uses of `x`, MLX cannot write the result into its memory.
    return mx.where(True, x, mx.stop_gradient(x))


def _is_differentiated(x: mx.array) -> bool:
    return is_transforming() and code(x.dtype) not in _INTEGRAL and any_traced(x)


def _copy(x: mx.array, part: tuple[slice, ...] = ()) -> mx.array:
    """A copy of a part of the evaluated `x`, made now. The host makes a small one, which spares a wait."""
    is_small = part or x.nbytes <= buffers.COPY_BYTES or threads.is_forked()
    if is_small and x.dtype != mx.bfloat16 and not _is_differentiated(x):
        return buffers.copy_of(np.asarray(buffers.glance(x)[part]), x.dtype)
    can_read(copy := _lazy_copy(mlx_get(x, part)))  # Waits.
    return copy


def _give_own_memory(x: mx.array) -> None:
    # MLX updates in place if nothing else holds the memory, and copies otherwise.
    is_whole = x.nbytes <= buffers.COPY_BYTES or threads.is_forked() or _is_differentiated(x)
    part = () if is_whole else (slice(1),) * x.ndim
    mlx_set(x, part, _copy(x, part))
    if not is_evaluated(x):
        can_read(x)  # Waits.


def _expose(x: mx.array) -> mx.array:
    """A holder of the memory of the plain `x`, which nothing of mlxidx's shares."""
    with LOCK:
        if not (is_evaluated(x) or can_read(x)) or not x.size:  # Waits.
            return buffers.holder(x)  # MLX refuses to export it, or there is nothing to write to.
        if (holder := _latest.get(id(x))) is not None and _shares_memory(holder, x):
            return holder
        if not UNWATCHED:
            with_cpu_fallback(_give_own_memory, x)
        _latest[id(x)] = holder = buffers.holder(x)
        note(holder)
        return holder


def watch() -> None:
    """Note the buffers that plain arrays have exported so far, and see all later ones."""
    with LOCK:
        if not UNWATCHED:
            return
        intercept_buffer(_expose)
        for view in [found for found in gc.get_objects() if type(found) is memoryview]:
            try:
                x: Any = view.obj
            except ValueError:  # It has been released.
                continue
            if isinstance(x, mx.array) and not isinstance(x, buffers.Holder) and is_evaluated(x):
                keep_with(view, _expose(x))
        del EXPOSED[UNWATCHED.pop()]


def _writers(x: mx.array, doubts_early: bool) -> list[mx.array]:
    size = mx.get_array_buffer_size(x)
    with LOCK:
        if doubts_early and size <= EXPOSED.get(_EARLY, 0):
            return [x]
        if size not in _by_size:
            return []
        holders, addresses = _by_size[size]
        if max(len(holders), len(addresses)) > _MOST_SEARCHED:
            return [x]
        if addresses and min(map(abs, map(buffers.address(x).__sub__, addresses))) < size:
            return [x]
        return [holder for holder in holders.values() if _shares_memory(holder, x)]


def writers(x: mx.array) -> list[mx.array]:
    """The objects during whose lives another library may write to the plain `x`. If anything is exposed, this waits."""
    watch()
    return _writers(x, True) if EXPOSED and x.size and can_read(x) else []  # Waits.


def is_exposed(x: mx.array, is_kept: bool = False) -> bool:
    """False only if `x` needs no copy to be safe from other libraries. Any lazy array may be cut from their memory.

    Memory from before the import is doubted only for integers, and for an array that `is_kept` as an `Array`.
    """
    if not EXPOSED or type(x) in GUARDED:
        return False
    if UNWATCHED:
        watch()
    if not (EXPOSED and x.size):
        return False
    is_integral = code(x.dtype) in _INTEGRAL
    if is_evaluated(x):
        return bool(_writers(x, is_integral or is_kept))
    return is_integral or (not TRACES and (is_kept or _is_any_known()))


def adopted(x: mx.array, is_kept: bool = False) -> mx.array:
    """`x`, or a copy if another library might write to it."""
    if not is_exposed(x, is_kept):
        return x
    tape.log("spoil")
    if is_evaluated(x):
        return with_cpu_fallback(_copy, x)  # Waits.
    with LOCK:
        most = max(EXPOSED.get(_EARLY, 0), max(_by_size, default=0))
    # An array that is larger than every exposed buffer can lie in one only by repeating its entries.
    return (
        with_cpu_fallback(_lazy_copy, x) if x.nbytes <= most else with_cpu_fallback(contiguous, x, allow_col_major=True)
    )


def _lending(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(x: mx.array, /, *args: Any, **options: Any) -> Any:
        if options.get("copy"):
            return method(x, *args, **options)
        holder = _expose(x)  # Waits.
        if id(x) not in _lent_holders:
            finalize(x, _lent_holders.pop, id(x), None)
        _lent_holders[id(x)] = holder
        result = method(x, *args, **options)
        _note_lent(x)
        return result

    return call


def _borrowing(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    @wraps(function)
    def call(source: Any, /, *args: Any, **options: Any) -> mx.array:
        x = function(source, *args, **options)
        if hasattr(source, "__dlpack__") and not isinstance(source, mx.array) and not options.get("copy"):
            _note_lent(x)
        return x

    return call


def install(used_bytes: int) -> None:
    """Note what MLX shares by DLPack. Only Metal imports another library's memory without a copy."""
    if used_bytes:
        EXPOSED[_EARLY] = used_bytes
    for name in "__dlpack__", "__array__":
        setattr(mx.array, name, _lending(getattr(mx.array, name)))
    if GPU == "metal":
        replace_functions(asarray=_borrowing(mx.asarray), from_dlpack=_borrowing(mx.from_dlpack))
