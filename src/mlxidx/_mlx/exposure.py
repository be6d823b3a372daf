"""Keeps the integers that mlxidx indexes with out of the memory that other libraries can write to.

MLX shares one buffer among an array, its reshapes, its slices and their lazy results, and `np.asarray(plain)` or DLPack
*exposes* that buffer to writes that nobody sees. An index could thus change after its check. So the two are parted
at both crossings. A plain array of integers gets memory of its own before it is exposed, and while any is exposed,
a plain array of integers that comes into mlxidx is copied.

Until mlxidx is first given an array or makes one, exports are only noted, and MLX behaves as it does alone.
"""

import gc
from collections.abc import Callable
from functools import wraps
from typing import Any, Final
from weakref import finalize, ref

import mlx.core as mx

from mlxidx._mlx import buffers, threads
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.objects import intercept_buffer, mlx_set, replace_functions
from mlxidx._mlx.streams import GPU, LOCK
from mlxidx._mlx.tracing import can_read, is_evaluated

_INTEGRAL: Final = frozenset(code(getattr(mx, f"{sign}int{bits}")) for sign in ("", "u") for bits in (8, 16, 32, 64))

UNWATCHED: Final = ["unwatched"]  # Empty once exports have been looked for.
_LENT: Final = "lent"  # DLPack has shared memory, and does not tell when that ends.
# The holders of exposed memory by their ids, and those two names. While it is empty, `adopted` does nothing.
EXPOSED: Final[dict[int | str, ref[mx.array] | None]] = dict.fromkeys(UNWATCHED)
# The classes that see to their own exports.
GUARDED: Final[set[type]] = set()


def note(holder: mx.array) -> None:
    """The memory of the evaluated `holder`, which nobody updates, is exposed for as long as that lives."""
    if code(holder.dtype) in _INTEGRAL:
        key, forget = id(holder), EXPOSED.pop
        EXPOSED[key] = ref(holder, lambda _: forget(key, None))


def keep_with(owner: object, holder: mx.array) -> None:
    """Keep `holder` alive for as long as `owner`."""
    finalize(owner, id, holder)


# The latest holder of each exposed array, by the array's id.
_latest: Final[dict[int, ref[mx.array]]] = {}


def _new_holder(x: mx.array) -> mx.array:
    holder, key, forget = buffers.holder(x), id(x), _latest.pop
    note(holder)
    _latest[key] = ref(holder, lambda _: forget(key, None))
    return holder


def _shares_memory(a: mx.array, b: mx.array) -> bool:
    return mx.get_array_buffer_size(a, b) < mx.get_array_buffer_size(a) + mx.get_array_buffer_size(b)


def _expose(x: mx.array) -> mx.array:
    """A holder of the memory of the plain integers `x`, which nothing of mlxidx's shares."""
    with LOCK:
        if not (is_evaluated(x) or can_read(x)):  # Waits.
            return buffers.holder(x)  # MLX refuses to export it.
        latest = _latest.get(id(x))
        if latest is not None and (holder := latest()) is not None and _shares_memory(holder, x):
            return holder
        if not UNWATCHED and x.size:
            # MLX updates in place if nothing else holds the memory, and copies otherwise.
            is_whole = x.nbytes <= buffers.COPY_BYTES or threads.is_forked()
            part = () if is_whole else (slice(1),) * x.ndim
            mlx_set(x, part, buffers.copy_of(buffers.read_only(x)[part], x.dtype))
            if not is_whole:
                can_read(x)  # Waits.
        return _new_holder(x)


def _for_buffer(x: mx.array) -> mx.array:
    return _expose(x) if code(x.dtype) in _INTEGRAL else x


def watch() -> None:
    """Note the buffers that plain arrays have exported so far, and see all later ones."""
    with LOCK:
        if not UNWATCHED:
            return
        intercept_buffer(_for_buffer)
        for view in [found for found in gc.get_objects() if type(found) is memoryview]:
            try:
                x: Any = view.obj
            except ValueError:  # It has been released.
                continue
            is_plain = isinstance(x, mx.array) and not isinstance(x, buffers.Holder)
            if is_plain and code(x.dtype) in _INTEGRAL and is_evaluated(x):
                keep_with(view, _expose(x))
        del EXPOSED[UNWATCHED.pop()]


def adopted(x: mx.array) -> mx.array:
    """The user's array `x`, or a lazy copy if it holds integers that another library might write to."""
    if not EXPOSED or type(x) in GUARDED:
        return x
    if UNWATCHED:
        watch()
    # With two uses of `x`, MLX cannot write the result into its memory.
    return mx.maximum(x, x) if EXPOSED and code(x.dtype) in _INTEGRAL else x


def writers(x: mx.array) -> list[mx.array]:
    """The objects during whose lives another library may write to the plain `x`. If anything is exposed, this waits."""
    watch()
    if not (EXPOSED and x.size and code(x.dtype) in _INTEGRAL and can_read(x)):  # Waits.
        return []
    if _LENT in EXPOSED:
        return [x]
    holders = [holder for entry in EXPOSED.copy().values() if entry and (holder := entry()) is not None]
    return [holder for holder in holders if _shares_memory(holder, x)]


def _lending(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(x: mx.array, /, *args: Any, **options: Any) -> Any:
        if code(x.dtype) in _INTEGRAL and not options.get("copy"):
            keep_with(x, _expose(x))  # Waits.
            EXPOSED[_LENT] = None
        return method(x, *args, **options)

    return call


def _borrowing(function: Callable[..., mx.array]) -> Callable[..., mx.array]:
    @wraps(function)
    def call(source: Any, /, *args: Any, **options: Any) -> mx.array:
        x = function(source, *args, **options)
        is_foreign = hasattr(source, "__dlpack__") and not isinstance(source, mx.array)
        if is_foreign and code(x.dtype) in _INTEGRAL and not options.get("copy"):
            EXPOSED[_LENT] = None
        return x

    return call


def install() -> None:
    """Note what MLX shares by DLPack. Only Metal imports another library's memory without a copy."""
    for name in "__dlpack__", "__array__":
        setattr(mx.array, name, _lending(getattr(mx.array, name)))
    if GPU == "metal":
        replace_functions(asarray=_borrowing(mx.asarray), from_dlpack=_borrowing(mx.from_dlpack))
