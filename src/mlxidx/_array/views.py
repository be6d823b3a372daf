"""Write-through views. MLX arrays are values, so a write is pasted into the root and views are cut again.

An `Array` has no room for attributes, so a view's link is a weak reference to it. The link lives exactly
as long as its view and keeps the root alive, so no id in the tables can be reused.
"""

from typing import Any, Final, TypeAlias
from weakref import getweakrefcount, getweakrefs, ref

import mlx.core as mx

from mlxidx._array.steps import SELECT, Kind, Step, follow, numpy_would_share, simplified, slab
from mlxidx._array.write_queue import Update, overwrite
from mlxidx._indexing.basic import Basic, replace
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.streams import LOCK
from mlxidx._mlx.tracing import on_main_thread

# The last step and the path before it, so that a view of a view takes constant time to make.
_Path: TypeAlias = "tuple[Kind, Any, _Path] | None"


class _Link(ref[mx.array]):
    """What a view knows of its origin. The last three fields are set when it is filed."""

    __slots__ = ("path", "root", "slab", "steps", "was_written")
    __hash__ = object.__hash__
    root: mx.array
    path: _Path
    steps: list[Step]
    slab: tuple[int | None, int | None]
    was_written: bool


# Most views die before any write, so they are filed under their root only when one comes. Until then
# no Python code runs at their death.
_unfiled: Final[set[_Link]] = set()
_drop_unfiled: Final = _unfiled.discard
# By root, then by the axis and index of the view's slab. A write to one row skips the other rows' views.
_filed: Final[dict[int, dict[int | None, dict[int | None, set[_Link]]]]] = {}
# No write reaches these.
_empty: Final[set[_Link]] = set()


def attach(view: mx.array, base: mx.array, kind: Kind, argument: Any) -> None:
    """Record that `view` was cut from `base`. Hold `LOCK` from the cut on, or a write could come between."""
    link = _Link(view, _drop_unfiled)
    if getweakrefcount(base) and (parent := _link_of(base)):
        link.root = parent.root
        link.path = kind, argument, parent.path
    else:
        link.root = base
        link.path = kind, argument, None
    _unfiled.add(link)


def _link_of(x: object) -> _Link | None:
    for reference in getweakrefs(x):
        if type(reference) is _Link:
            return reference
    return None


def _origin(x: mx.array) -> tuple[mx.array, _Path]:
    with LOCK:  # Another thread may be half way through filing the link.
        link = _link_of(x)
        return (x, None) if link is None else (link.root, link.path)


def _drop_filed(link: _Link) -> None:
    with LOCK:
        axis, index = link.slab
        axes = _filed[id(link.root)]
        axes[axis][index].remove(link)
        if not axes[axis][index]:
            del axes[axis][index]
        if not axes[axis]:
            del axes[axis]
        if not axes:
            del _filed[id(link.root)]


def _steps(path: _Path) -> list[Step]:
    steps = []
    while path:
        kind, argument, path = path
        steps.append((kind, argument))
    return steps[::-1]


def _file(view: mx.array, root: mx.array, path: _Path) -> None:
    if view.size == 0:
        link = _Link(view, _empty.discard)
        link.root, link.path = root, path
        _empty.add(link)
        return
    steps = simplified(_steps(path))
    axis, index = slab(steps, root.ndim)
    link = _Link(view, _drop_filed)
    link.root, link.path, link.steps, link.slab = root, None, steps, (axis, index)
    link.was_written = False
    for step in steps:
        link.path = *step, link.path
    # The garbage collector may drop another view, and the tables that it leaves empty, at any point here.
    while link not in _filed.get(id(root), {}).get(axis, {}).get(index, ()):
        _filed.setdefault(id(root), {}).setdefault(axis, {}).setdefault(index, set()).add(link)


def _file_new_views() -> None:
    for link in list(_unfiled):
        if (view := link()) is not None:
            _file(view, link.root, link.path)
        _unfiled.discard(link)


def _overlapping(root: mx.array, written: list[Step]) -> list[_Link]:
    written_axis, written_index = slab(written, root.ndim)
    found: list[_Link] = []
    for axis, slabs in _filed.get(id(root), {}).copy().items():
        for links in [slabs.get(written_index, set())] if axis == written_axis else slabs.copy().values():
            found += links
    return found


def is_alone(x: mx.array) -> bool:
    """True only if `x` is no view and has none."""
    return not (_unfiled or id(x) in _filed or _link_of(x))


def shares_after(x: mx.array, kind: Kind, argument: Any) -> bool:
    """Whether NumPy, given the layout that `x` would have there, takes this step without a copy."""
    root, path = _origin(x)
    return numpy_would_share(root, _steps((kind, argument, path)))


def is_view(x: mx.array) -> bool:
    """Whether `x` was cut from another array."""
    return _link_of(x) is not None


def is_writeable(x: mx.array) -> bool:
    """False for a view through a broadcast or a diagonal."""
    return all(kind.paste for kind, _ in _steps(_origin(x)[1]))


def is_selection(value: object, x: mx.array, key: Basic) -> bool:
    """Whether `value` is the view `x[key]` itself, as in the last part of `x[key] += 1`."""
    if (link := _link_of(value)) is None:
        return False
    root, path = _origin(x)
    return link.root is root and link.path == (SELECT, key, path)


def _pasted(root: mx.array, steps: list[Step], values: mx.array) -> mx.array:
    bases = [unwrap(root)]
    for kind, argument in steps[:-1]:
        bases.append(kind.cut(bases[-1], argument))
    for (kind, argument), base in zip(reversed(steps), reversed(bases), strict=True):
        assert kind.paste
        values = kind.paste(base, argument, values)
    return values


def _refreshed(view: mx.array, link: _Link, root: mx.array, written: list[Step], values: mx.array) -> mx.array:
    if link.slab[0] is None:
        return follow(root, link.steps)
    # A slice keeps alive the version of the root that it was cut from, and a list of rows would keep
    # one version for each. So a row takes the write itself, and other thin views are copied out.
    row = [(SELECT, link.slab[1:])]
    # Another thread cannot build on a row that is still lazy.
    if link.steps == row and len(written) == 1 and written[0][1][:1] == link.slab[1:] and on_main_thread():
        return replace(view, written[0][1][1:], values)
    return mx.contiguous(follow(root, link.steps))


def _updates(target: mx.array, key: Basic, values: mx.array) -> list[Update]:
    if is_alone(target):
        if not key and target.shape == values.shape:
            return [(target, values, True)]
    elif not is_writeable(target):
        raise ValueError(
            "assignment destination is read-only: it is a view through a broadcast or a diagonal, "
            "or stands for a view between complex128 and another dtype"
        )
    if target.size == 0 or range(0) in key:
        return []
    if is_alone(target):
        return [(target, replace(target, key, values), True)]
    _file_new_views()
    own = _link_of(target)
    root, steps = (target, []) if own is None else (own.root, own.steps)
    written = simplified([*steps, (SELECT, key)])
    new_root = _pasted(root, written, values)
    updates = [(root, new_root, True)]
    for link in _overlapping(root, written):
        # A view that takes a write itself must first be copied out of the root, which pays from its second write.
        if link is own and (link.was_written or not key or link.slab[0] is not None) and on_main_thread():
            updates.append((target, replace(target, key, values), True))
        elif (view := link()) is not None:
            updates.append((view, _refreshed(view, link, new_root, written, values), link.slab[0] is not None))
    if own is not None:
        own.was_written = True
    return updates


def assign(target: mx.array, key: Basic, values: mx.array) -> None:
    """Store `values` in `target[key]`, in its root and in every live view that holds those entries.

    `values` is plain, has the dtype of `target`, and is 0-d or of the selected shape. If it holds entries of
    `target` that are to stay as they are, hold `LOCK` from their reading on, or another thread's write is lost.
    """
    with LOCK:
        overwrite(_updates(target, key, values))
