"""A transform of float64 arrays on a GPU.

MLX copies a transform's inputs, and builds parts of its result, on the current stream, which for float64 must be the
CPU's. But the choice of device holds for the whole process and takes a lock, so the user's code runs without it.
"""

import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any, Final

import mlx.core as mx

from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.shapeless import detect, refuse_replay
from mlxidx._mlx.streams import CPU_ONLY, LOCK
from mlxidx._mlx.threads import transformed
from mlxidx._mlx.traces import is_within
from mlxidx._transforms.trees import Function


class _Switch(threading.local):
    """Whether a transform has moved this thread to the CPU."""

    undo: ExitStack | None = None

    def set(self, on: bool) -> None:
        if on and not self.undo:
            self.undo = ExitStack()
            self.undo.enter_context(LOCK)
            self.undo.enter_context(mx.stream(mx.default_stream(mx.Device(mx.cpu))))
        elif self.undo and not on:
            undo, self.undo = self.undo, None
            undo.close()


_switch: Final = _Switch()
_dtype: Final = attrgetter("dtype")


def _needs_cpu(arrays: Iterable[mx.array]) -> bool:
    return not CPU_ONLY.isdisjoint(map(code, map(_dtype, arrays)))


def _on_callers_stream(function: Function, *args: Any) -> Sequence[mx.array]:
    results: Sequence[mx.array] = ()
    was_on = _switch.undo is not None
    try:
        if was_on:
            _switch.set(False)
        results = function(*args)
    finally:
        if was_on or _needs_cpu(results):
            _switch.set(True)
    return results


def run_transform(transform: Function, function: Function, *arguments: Sequence[mx.array]) -> Any:
    """`transform(function, *arguments)`, on the CPU stream if need be, and `function` on the caller's stream.

    `function` returns a list or tuple of arrays.
    """
    if detect() and is_within("compile"):  # MLX's rules for derivatives and batches keep the sizes that they see.
        refuse_replay("a transform")
    if not CPU_ONLY:
        return transformed(transform, function, *arguments)
    was_on = _switch.undo is not None
    try:
        if _needs_cpu(chain(*arguments)):
            _switch.set(True)
        return transformed(transform, partial(_on_callers_stream, function), *arguments)
    finally:
        if _switch.undo and not was_on:
            _switch.set(False)
