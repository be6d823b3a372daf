"""Giving an array a new value, without letting a loop of lazy writes pile up."""

import threading
import weakref
from typing import Final

import mlx.core as mx

from mlxidx._base.tracing import schedule
from mlxidx._indexing.basic import mlx_set

# MLX evaluates a lazy array only on the thread that built it. Any other thread than this one therefore
# starts its results at once, after which every thread can read them.
MAIN_THREAD: Final = threading.main_thread().ident

_WRITES_PER_FLUSH: Final = 256

# Only the main thread uses these two.
_written: dict[int, weakref.ref[mx.array]] = {}
_writes = 0


def overwrite(target: mx.array, value: mx.array, *, grows: bool = True) -> None:
    """Make `target` stand for `value`, of the same shape and dtype. Views are not told.

    `grows` says that `value` keeps earlier values alive until it is evaluated.
    """
    mlx_set(target, (), value)
    if grows or threading.get_ident() != MAIN_THREAD:
        note_write(target)


def note_write(target: mx.array) -> None:
    """Count a write to `target`, and now and then start the work that has gathered."""
    global _writes
    if threading.get_ident() != MAIN_THREAD:
        schedule(target)
        return
    _written[id(target)] = weakref.ref(target)
    _writes += 1
    if _writes >= _WRITES_PER_FLUSH:
        alive = [array for reference in _written.values() if (array := reference()) is not None]
        _written.clear()
        _writes = 0
        if not schedule(*alive):
            for array in alive:
                schedule(array)
