"""Write-through views. MLX arrays are values, so a write is pasted into the root and views are cut again.

The tables are keyed by `id` because an `Array` has no room for attributes. A link lives exactly as long
as its view, and keeps the root alive, so no id in them can be reused.
"""

import threading
import weakref
from typing import Any, Final, TypeAlias

import mlx.core as mx

from mlxidx._array.pending import overwrite
from mlxidx._array.steps import SELECT, Kind, Step, follow, numpy_would_share, simplified, slab
from mlxidx._base.convert import handle
from mlxidx._indexing.basic import Basic, replace

# The last step and the path before it, so that a view of a view takes constant time to make.
_Path: TypeAlias = "tuple[Kind, Any, _Path] | None"


class _Link(weakref.ref[mx.array]):
    """What a view knows of its origin. `steps` and `slab` are set when it is filed."""

    __slots__ = ("key", "path", "root", "slab", "steps")
    key: int
    root: mx.array
    path: _Path
    steps: list[Step]
    slab: tuple[int | None, int | None]


_links: Final[dict[int, _Link]] = {}
# Most views die before any write, so they are filed under their root only when one comes.
_unfiled: Final[dict[int, _Link]] = {}
# By root, then by the axis and index of the view's slab. A write to one row skips the other rows' views.
_filed: Final[dict[int, dict[int | None, dict[int | None, dict[int, _Link]]]]] = {}
_lock: Final = threading.RLock()


def attach(view: mx.array, base: mx.array, kind: Kind, argument: Any) -> None:
    """Record that `view` was cut from `base`."""
    link = _Link(view, _forget)
    link.key = key = id(view)
    parent = _links.get(id(base))
    if parent is None:
        link.root = base
        link.path = kind, argument, None
    else:
        link.root = parent.root
        link.path = kind, argument, parent.path
    _links[key] = _unfiled[key] = link


def _forget(link: _Link) -> None:
    del _links[link.key]
    if _unfiled.pop(link.key, None) is not None:
        return
    with _lock:
        if hasattr(link, "slab"):
            tables: list[dict[Any, Any]] = [_filed]
            keys = id(link.root), *link.slab, link.key
            for key in keys[:-1]:
                tables.append(tables[-1][key])
            for table, name in zip(reversed(tables), reversed(keys), strict=True):
                del table[name]
                if table:
                    break


def _steps(path: _Path) -> list[Step]:
    steps = []
    while path:
        kind, argument, path = path
        steps.append((kind, argument))
    return steps[::-1]


def _file_new_views() -> None:
    for key in list(_unfiled):
        link = _unfiled.pop(key, None)
        view = None if link is None else link()  # Held, so that it cannot be forgotten half way.
        if link is None or view is None or view.size == 0:
            continue
        link.steps = simplified(_steps(link.path))
        path: _Path = None
        for step in link.steps:
            path = *step, path
        link.path = path
        axis, index = link.slab = slab(link.steps, link.root.ndim)
        _filed.setdefault(id(link.root), {}).setdefault(axis, {}).setdefault(index, {})[key] = link


def _overlapping(root: mx.array, written: list[Step]) -> list[_Link]:
    written_axis, written_index = slab(written, root.ndim)
    found: list[_Link] = []
    for axis, slabs in list(_filed.get(id(root), {}).items()):
        for links in [slabs.get(written_index, {})] if axis == written_axis else list(slabs.values()):
            found += links.values()
    return found


def is_alone(x: mx.array) -> bool:
    """True only if `x` is no view and has none."""
    return not (_unfiled or id(x) in _links or id(x) in _filed)


def shares_after(x: mx.array, kind: Kind, argument: Any) -> bool:
    """Whether NumPy, given the layout that `x` would have there, takes this step without a copy."""
    link = _links.get(id(x))
    root, path = (x, None) if link is None else (link.root, link.path)
    return numpy_would_share(root, _steps((kind, argument, path)))


def is_view(x: mx.array) -> bool:
    """Whether `x` was cut from another array."""
    return id(x) in _links


def is_writeable(x: mx.array) -> bool:
    """False for a view through a broadcast or a diagonal."""
    link = _links.get(id(x))
    return link is None or all(kind.paste for kind, _ in _steps(link.path))


def is_selection(value: object, x: mx.array, key: Basic) -> bool:
    """Whether `value` is the view `x[key]` itself, as in the last part of `x[key] += 1`."""
    link, parent = _links.get(id(value)), _links.get(id(x))
    root, path = (x, None) if parent is None else (parent.root, parent.path)
    return link is not None and link.root is root and link.path == (SELECT, key, path)


def _pasted(root: mx.array, steps: list[Step], values: mx.array) -> mx.array:
    bases = [handle(root)]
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
    if link.steps == row and len(written) == 1 and written[0][1][:1] == link.slab[1:]:
        return replace(view, written[0][1][1:], values)
    return mx.contiguous(follow(root, link.steps))


def assign(target: mx.array, key: Basic, values: mx.array) -> None:
    """Store `values` in `target[key]`, in its root and in every live view that holds those entries.

    `values` is plain, has the dtype of `target`, and is 0-d or of the selected shape.
    """
    if not key and target.shape == values.shape and is_alone(target):
        overwrite(target, values)
        return
    if not is_writeable(target):
        raise ValueError("assignment destination is read-only: it is a view through a broadcast or a diagonal")
    if target.size == 0 or range(0) in key:
        return
    if is_alone(target):
        overwrite(target, replace(target, key, values))
        return
    with _lock:
        _file_new_views()
        own = _links.get(id(target))
        root, steps = (target, []) if own is None else (own.root, own.steps)
        written = simplified([*steps, (SELECT, key)])
        new_root = _pasted(root, written, values)
        updates = [(root, new_root, True)]
        for link in _overlapping(root, written):
            if link is own:
                updates.append((target, replace(target, key, values), True))
            elif (view := link()) is not None:
                updates.append((view, _refreshed(view, link, new_root, written, values), link.slab[0] is not None))
        # Nothing has changed so far, so an error above loses nothing.
        for array, value, grows in updates:
            overwrite(array, value, grows=grows)
