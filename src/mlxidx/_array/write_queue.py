"""Giving an array a new value, without letting a loop of lazy writes pile up."""

import weakref
from typing import Final, TypeAlias

import mlx.core as mx

from mlxidx._mlx.objects import mlx_set
from mlxidx._mlx.tracing import on_main_thread, schedule

# An array, a new value of its shape and dtype, and whether that keeps earlier ones alive until it is evaluated.
Update: TypeAlias = tuple[mx.array, mx.array, bool]

_WRITES_PER_FLUSH: Final = 256

# Only the main thread uses these two.
_written: dict[int, weakref.ref[mx.array]] = {}
_writes = 0


def overwrite(updates: list[Update]) -> None:
    """Make each array stand for its new value. Views are not told."""
    is_lazy = on_main_thread()
    if not is_lazy:
        # First, so that a value which this thread cannot evaluate leaves every array as it was.
        schedule(*(value for _, value, _ in updates))
    for target, value, _ in updates:
        mlx_set(target, (), value)
    for target, _, grows in updates:
        if grows and is_lazy:
            note_write(target)


def note_write(target: mx.array) -> None:
    """Count a write of the main thread to `target`, and now and then start the work that has gathered."""
    global _writes
    _written[id(target)] = weakref.ref(target)
    _writes += 1
    if _writes >= _WRITES_PER_FLUSH:
        alive = [array for reference in _written.values() if (array := reference()) is not None]
        _written.clear()
        _writes = 0
        if not schedule(*alive):
            for array in alive:
                schedule(array)
