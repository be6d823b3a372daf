"""What a view knows of its root, and a root of its views.

An `Array` has no room for attributes, so each record is a weak reference to its array, and lives exactly as long.
No Python code runs when an array dies.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final, TypeAlias
from weakref import getweakrefs, ref

import mlx.core as mx

from mlxidx._array.layout import Layout, of_root, reshaped_strides
from mlxidx._array.overlap import Entry, ViewTable
from mlxidx._array.steps import Kind
from mlxidx._base.axes import Shape
from mlxidx._mlx.threads import LOCK, pending_reads
from mlxidx._mlx.tracing import can_read

# A view's layout, or the last step to it and the path before that, where None stands for the root.
# Most views die before anyone asks for their layout.
_Path: TypeAlias = "Layout | tuple[Kind, Any, _Path] | None"


class Link(ref[mx.array]):
    """A view's origin. It keeps the root alive."""

    __slots__ = ("family", "path", "root")
    __hash__ = object.__hash__
    root: mx.array
    family: "Family"
    path: _Path


class Family(ref[mx.array]):
    """The views of one root. The last three fields are set when its first view is filed."""

    __slots__ = ("export", "filed", "new", "recent", "table")
    __hash__ = object.__hash__
    new: set[Link]  # Made since the last write.
    export: ref[mx.array] | None  # What holds the memory that NumPy was last given.
    filed: set[Link]
    table: ViewTable
    recent: dict[int, Entry]  # Those cut from the root's present value, by their id.


_families: Final[set[Family]] = set()
_drop_family: Final = _families.discard
# The id of the root of each view that is `detached`.
INCOMPLETE: Final[list[int]] = []


def record_of(x: object) -> Link | Family | None:
    """The link of a view, the family of a root that has had views, or None."""
    for record in getweakrefs(x):
        if type(record) is Link or type(record) is Family:
            return record
    return None


def family_of(root: mx.array) -> Family:
    """The family of an array that is no view."""
    record = record_of(root)
    return record if type(record) is Family else _new_family(root)


def _new_family(root: mx.array) -> Family:
    family = Family(root, _drop_family)
    family.new = set()
    _families.add(family)
    return family


def attach(view: mx.array, base: mx.array, kind: Kind, argument: Any) -> None:
    """Record that `view` was cut from `base`. Hold `LOCK` from the cut on, or a write could come between."""
    path: _Path
    for record in getweakrefs(base):
        if type(record) is Family:
            root, family, path = base, record, None
            break
        if type(record) is Link:
            root, family, path = record.root, record.family, record.path
            if type(path) is tuple and type(path[2]) is tuple:
                path = _layout(record)
            break
    else:
        root, family, path = base, _new_family(base), None
    link = Link(view, family.new.discard)
    link.root = root
    link.family = family
    link.path = kind, argument, path
    family.new.add(link)
    pending_reads.add(id(root))


@contextmanager
def detached(view: mx.array, link: Link) -> Iterator[None]:
    """Let `view` be a root of its own meanwhile. By the end it must have its old value again.

    Of an array's records the newest counts, since Python lists weak references in that order.
    """
    with LOCK:
        links = link.family.new if link in link.family.new else link.family.filed
        links.discard(link)
        own = _new_family(view)
        INCOMPLETE.append(id(link.root))
    try:
        yield
    finally:
        with LOCK:
            INCOMPLETE.remove(id(link.root))
            _drop_family(own)
            again = Link(view, links.discard)
            again.root, again.family, again.path = link.root, link.family, link.path
            links.add(again)


def _follow(root: mx.array, path: _Path) -> Layout:
    if path is None:
        return of_root(root)
    return path if isinstance(path, Layout) else path[0].locate(_follow(root, path[2]), path[1])


def _layout(link: Link) -> Layout:
    link.path = layout = _follow(link.root, link.path)
    return layout


def origin(x: mx.array) -> tuple[mx.array, Layout]:
    """The root of `x`, which may be `x` itself, and where `x` lies in it."""
    with LOCK:  # Another thread may be half way through filing the link.
        record = record_of(x)
        return (record.root, _layout(record)) if type(record) is Link else (x, of_root(x))


def root_of(x: mx.array) -> mx.array:
    """The array that `x` is a view of, or else `x`."""
    with LOCK:
        record = record_of(x)
        return record.root if type(record) is Link else x


def is_alone(x: mx.array) -> bool:
    """Whether `x` is no view and has none."""
    record = record_of(x)
    return record is None or (type(record) is Family and not (record.new or getattr(record, "filed", None)))


def can_reshape(x: mx.array, shape: Shape) -> bool:
    """Whether NumPy, given the layout that `x` would have there, takes this shape without a copy."""
    if type(record_of(x)) is not Link:
        return True
    layout = origin(x)[1]
    return reshaped_strides(layout.shape, layout.strides, shape, x.itemsize) is not None


def resolved(layout: Layout) -> Layout:
    """`layout` with its terms added to its offset, unless a trace hides them."""
    if not layout.terms or not can_read(*(term.index for term in layout.terms)):  # Waits.
        return layout
    extra = sum(int(index) % length * stride for index, length, stride in layout.terms)
    return layout._replace(offset=layout.offset + extra, terms=())


def file_new_views(root: mx.array) -> Family:
    """The family of `root`, with every live view that has elements in its table. Hold `LOCK`."""
    family = family_of(root)
    if not hasattr(family, "filed"):
        family.table, family.recent, family.filed = ViewTable(root.nbytes), {}, set()
    if len(family.table) > 2 * len(family.filed) + 4:
        family.table.drop_dead()
        family.recent = {key: entry for key, entry in family.recent.items() if entry() is not None}
    for old in list(family.new):
        if (view := old()) is not None:
            layout = resolved(_layout(old))
            if view.size:
                entry = family.table.add(view, layout)
                family.recent[id(entry)] = entry
            link = Link(view, family.filed.discard)
            link.root, link.family, link.path = root, family, layout
            family.filed.add(link)
    family.new.clear()
    return family
