"""A transform of float64 arrays on a GPU.

MLX copies a transform's inputs, and builds parts of its result, on the current stream, which for float64 must be the
CPU's. But the choice of device holds for the whole process and takes a lock, so the user's code runs without it.
"""

import threading
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Final

import mlx.core as mx

from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.shapeless import detect, refuse_replay
from mlxidx._mlx.streams import CPU_ONLY, LOCK
from mlxidx._mlx.threads import transformed
from mlxidx._mlx.traces import is_within
from mlxidx._transforms.trees import Function, leaves_of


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


def needs_cpu(arrays: Iterable[mx.array]) -> bool:
    """Whether there is a GPU, and it would refuse one of `arrays`."""
    return bool(CPU_ONLY) and any(code(x.dtype) in CPU_ONLY for x in arrays)


def run_transform(transform: Function, function: Function, *arguments: Any) -> Any:
    """`transform(function, *arguments)`, on the CPU stream if need be, and `function` on the caller's stream."""
    if detect() and is_within("compile"):  # MLX's rules for derivatives and batches keep the sizes that they see.
        refuse_replay("a transform")
    if not CPU_ONLY:
        return transformed(transform, function, *arguments)
    before = bool(_switch.undo)

    def on_callers_stream(*args: Any) -> Any:
        was_on, result = bool(_switch.undo), None
        try:
            _switch.set(False)
            result = function(*args)
        finally:
            _switch.set(was_on or needs_cpu(leaves_of(result)))
        return result

    try:
        _switch.set(before or needs_cpu(leaves_of(arguments)))
        return transformed(transform, on_callers_stream, *arguments)
    finally:
        _switch.set(before)
