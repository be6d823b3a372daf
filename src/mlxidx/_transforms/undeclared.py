"""Modules and optimisers that a compiled function changes although they are not its state.

They would keep arrays without values, and every later call would start from what they held when it was traced.
No list of them exists, so the methods by which they change report to the trace.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, Final
from weakref import ref

import mlx.core as mx

from mlxidx._mlx.traces import Transform
from mlxidx._mlx.tracing import can_read
from mlxidx._transforms.inventory import Inventory
from mlxidx._transforms.trees import children, contents, is_module, refill


class Watch:
    """What the modules and optimisers held before a trace first changed them."""

    def __init__(self) -> None:
        # The ids of the containers that may hold traced arrays: state, arguments and results.
        self.declared: set[int] = set()
        self._before: dict[int, tuple[ref[Any], list[tuple[Any, Any]]]] = {}

    def note(self, owner: Any) -> None:
        """`owner` is about to change."""
        if id(owner) not in self._before or self._before[id(owner)][0]() is not owner:
            # One without attributes is being made, and belongs to the function.
            held = Inventory((owner if is_module(owner) else vars(owner),), ()).containers if vars(owner) else []
            self._before[id(owner)] = ref(owner), [(c, contents(c)) for c in held if not isinstance(c, tuple)]

    def undo(self) -> list[str]:
        """Restore and name those that now hold a traced array in a container that is not declared."""
        names = []
        for reference, held in reversed(self._before.values()):
            if (owner := reference()) is None:
                continue
            outside = [(container, before) for container, before in held if id(container) not in self.declared]
            new = [x for pair in outside for x in _new_arrays(*pair)]
            # A schedule follows the count of steps, which would be a constant.
            if (new and getattr(owner, "_schedulers", None)) or not can_read(*new):  # Waits.
                names.append(type(owner).__name__)
                for container, before in outside:
                    refill(container, before)
            elif held and not is_module(owner):
                # A call that fails leaves an optimiser's state empty. To initialise it twice does no harm.
                owner._initialized = held[0][1]["_initialized"]
        self._before.clear()
        return names


def _new_arrays(container: Any, before: Any) -> list[mx.array]:
    old = set(map(id, children(before)))
    new = tuple(item for item in children(container) if id(item) not in old)
    return Inventory(new, ()).leaves


class _Current(threading.local):
    watch: Watch | None = None


_current: Final = _Current()


@cache
def _report(kind: type, name: str) -> None:
    method: Callable[..., Any] = getattr(kind, name)

    @wraps(method)
    def reporting(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if _current.watch:
            _current.watch.note(self)
        return method(self, *args, **kwargs)

    setattr(kind, name, reporting)


@contextmanager
def watching(transform: Transform, call: Inventory) -> Iterator[set[int]]:
    """Raise ValueError at the end if a module or optimiser has kept a traced array, and put back what it held.

    Add the ids of the containers that may keep one to the set that this gives. A `checkpoint` leaves the judgement
    to the compiled function around it.
    """
    if outer := _current.watch:
        for module in filter(is_module, call.containers):  # The end of this call changes them by no method.
            outer.note(module)
    if transform != "compile":
        yield outer.declared if outer else set()
        return
    if nn := sys.modules.get("mlx.nn"):
        _report(nn.Module, "update")
        _report(nn.Module, "__setattr__")
    if optimizers := sys.modules.get("mlx.optimizers"):
        _report(optimizers.Optimizer, "apply_gradients")
    watch = Watch()
    try:
        _current.watch = watch
        yield watch.declared
    finally:
        _current.watch = outer
        names = watch.undo()
    if names:
        raise ValueError(
            f"the compiled function changes arrays of {' and '.join(dict.fromkeys(names))}, which is not its state; "
            "name every such module and optimiser, as in inputs=[model, optimizer.state]"
        )
