"""A Sphinx extension that writes the reference: an entry for each public name, on the page of its subject."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent
from types import ModuleType
from typing import Any

from sphinx.ext.napoleon import GoogleDocstring

import mlxidx as xp
from mlxidx._api.at import Selection
from mlxidx._api.ufuncs import Ufunc

FOLDER = Path(__file__).parent / "reference"

# Each page of the main namespace, with the modules or packages that define its names.
SUBJECTS = {
    "Indexing": "indexing diagonals routines choosing index_tricks _index_tricks_impl",
    "Ordering and sets": "sorting searching segments sets set_routines",
    "Transforms": "_transforms",
    "Making arrays": "creation interchange log_ranges",
    "Shapes and joins": "manipulation shapes joining editing padding",
    "Elementwise functions": "elementwise closeness",
    "Statistics": "reductions statistics averages quantiles histograms skipping_nan sampled utilities",
    "Products": "linear_algebra products einsum",
    "Dtypes": "data_types dtype_hierarchy dtypes inspection core",
}
REST = "Constants and other names"
PREFACE = """Examples follow `import mlxidx as xp`. A name that NumPy has keeps its meaning, apart from what its entry
and :doc:`../differences` say. The :doc:`../quick-start` explains what it is to *wait*.
"""
NAMESPACES = xp.linalg, xp.fft, xp.random, xp.lib.stride_tricks


def _subject(member: Any) -> str:
    parts = set(getattr(member, "__module__", "").split("."))
    return next((title for title, modules in SUBJECTS.items() if parts & set(modules.split())), REST)


def _directive(name: str, argument: str, body: str = "") -> str:
    return f".. {name}:: {argument}\n\n{indent(body, '   ')}\n"


def _entry(module: ModuleType, name: str) -> str:
    member = getattr(module, name)
    origin, own_name = getattr(member, "__module__", ""), getattr(member, "__name__", name)
    if origin.startswith("numpy"):
        return _directive("py:data", name, "NumPy's own object.")
    if name == "ndarray":
        return _directive("py:class", name, "The base of :class:`Array` and :class:`Complex128Array`.")
    if own_name != name and vars(module).get(own_name) is member:
        return _directive("py:function", name, f"The same as :func:`{own_name}`.")
    if inspect.isclass(member):
        return f".. autoclass:: {name}()\n   :members:\n"
    if inspect.isroutine(member):
        return _directive("autofunction", name)
    if origin.startswith("mlxidx"):
        return _directive("py:data", name, inspect.getdoc(member))
    return _directive("py:data", name, f"`{member!r}`")


def _members(owner: type, shown_as: str, also: tuple[str, ...] = ()) -> Iterator[str]:
    """The public members of a class that users meet under another name, or whose bases are private."""
    for name in [*also, *(name for name in dir(owner) if not name.startswith("_"))]:
        member = getattr(owner, name)
        if not inspect.isfunction(member):
            yield _directive("py:attribute", f"{shown_as}.{name}", inspect.getdoc(member) or "")
            continue
        _, *parameters = inspect.signature(member).parameters.values()
        signature = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
        yield _directive("py:method", f"{shown_as}.{name}{signature}", inspect.getdoc(member))


def pages() -> Iterator[tuple[str, ModuleType, list[str]]]:
    """The title, namespace and entries of each page."""
    classes = xp.Array, xp.Complex128Array
    arrays = [_directive("py:class", owner.__name__, inspect.getdoc(owner)) for owner in classes]
    yield "Arrays", xp, [*arrays, *_members(xp.Array, "Array", ("__getitem__", "__setitem__"))]

    entries = defaultdict(list)
    for name in xp.__all__:
        if not inspect.ismodule(member := getattr(xp, name)) and not any(member is owner for owner in classes):
            entries[_subject(member)].append(_entry(xp, name))
    for owner, shown_as, title in (Selection, "Selection", "Indexing"), (Ufunc, "ufunc", "Elementwise functions"):
        entries[title] += [
            _directive("py:class", shown_as, str(GoogleDocstring(inspect.getdoc(owner)))),
            *_members(owner, shown_as),
        ]
    for title in [*SUBJECTS, REST]:
        yield title, xp, entries[title]

    for module in NAMESPACES:
        yield module.__name__, module, [module.__doc__ + "\n", *(_entry(module, name) for name in module.__all__)]


def write_pages(_app: Any) -> None:
    FOLDER.mkdir(exist_ok=True)
    for stale in FOLDER.glob("*.rst"):
        stale.unlink()
    for number, (title, module, entries) in enumerate(pages()):
        head = [f"{title}\n{'=' * len(title)}\n", _directive("currentmodule", module.__name__)]
        stem = title.removeprefix("mlxidx.").lower().replace(" ", "-")
        (FOLDER / f"{number:02}-{stem}.rst").write_text("\n".join([*head, PREFACE, *entries]))


def setup(app: Any) -> None:
    app.connect("builder-inited", write_pages)
