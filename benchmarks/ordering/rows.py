"""The tasks that load, compile and check the rows of a set."""

import sys
from functools import cache, partial

import mlx.core as mx

from benchmarks.indexing import timing
from benchmarks.indexing.libraries import Library
from benchmarks.ordering.libraries import PEERS, Mlx, Mlxidx, NumPy
from benchmarks.ordering.turns import LATE, Ready, Task, attempt
from benchmarks.ordering.workloads import SETS


@cache
def _peer(name: str) -> Library | None:
    try:
        return PEERS[name]()
    except (ImportError, OSError, RuntimeError) as error:
        print(f"Leaving out {name}: {error}", file=sys.stderr)
        return None


def _libraries(rivals: tuple[str, ...], with_peers: bool) -> list[Library]:
    peers = [_peer(name) for name in rivals if with_peers and name in PEERS]
    return [Mlxidx(), *(kind() for kind in (Mlx, NumPy) if kind.name in rivals), *filter(None, peers)]


def _on_cpu(function, *arguments):
    with mx.stream(mx.cpu):
        return function(*arguments)


def _ready(library: Library, case: timing.Case, chosen) -> Ready | dict:
    place = _on_cpu if chosen.on_cpu and isinstance(library, Mlx) else lambda function, *rest: function(*rest)
    arguments = [library.adopt(place(library.load, argument)) for argument in case.arguments]
    library.wait(arguments)
    call = partial(place, library.bind(case.row.recipe), *arguments)
    library.wait(call())  # A first call may take another route than those that are timed.
    is_right = all(
        got.dtype == wanted.dtype and library.equal(got, wanted)
        for got, wanted in zip(timing.parts(call()), map(library.load, case.expected), strict=True)
    )
    library.release()
    if not is_right:
        return {"error": "the result differs from NumPy's", "wrong": True}
    return Ready(library, call, chosen.queue)


def _prepare(name: str, rows: list[str], options) -> dict:
    chosen = SETS[name](options.seed)
    libraries = _libraries(chosen.rivals, options.peers)
    cases = timing.prepare([row for row in chosen.rows if row.name in rows], options.seed, options.scale, True, NumPy())
    return {
        (name, case.row.name, library.name): attempt(_ready, library, case, chosen)
        for case in cases
        for library in libraries
    }


def _wanted(name: str, options) -> list:
    return [row for row in SETS[name](options.seed).rows if options.rows.search(row.name)]


def tasks(name: str, options) -> list[Task]:
    """A task for each operation, since its rows share their kernels."""
    groups: dict[str, list[str]] = {}
    for row in _wanted(name, options):
        groups.setdefault(row.recipe.operation.removesuffix("_once"), []).append(row.name)
    return [partial(_prepare, name, rows, options) for rows in groups.values()]


def result(name: str, options, cells: dict) -> dict:
    """The set's note, columns and rows."""
    chosen = SETS[name](options.seed)
    columns = ["mlxidx", *(rival for rival in chosen.rivals if any(key[::2] == (name, rival) for key in cells))]
    rows = [
        {
            "name": row.name,
            "targets": row.targets,
            "cells": {column: cells.get((name, row.name, column), LATE) for column in columns},
        }
        for row in _wanted(name, options)
    ]
    return {"note": f"{chosen.note} Calls queued before a wait: {chosen.queue}.", "columns": columns, "rows": rows}
