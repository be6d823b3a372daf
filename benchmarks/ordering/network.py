"""The large graph network of `benchmarks.programs`, in which mlxidx passes its messages by `segment_reduce`."""

from functools import partial
from importlib.util import find_spec

import mlxidx as xp
from benchmarks.ordering.turns import LATE, Ready, Task, attempt
from benchmarks.programs import libraries
from benchmarks.programs.inputs import Inputs
from benchmarks.programs.measure import difference
from benchmarks.programs.suite.training import graph_network, network_step

NOTE = "The gradient of a graph network of 3 layers, checked against a peer's. PyTorch is not compiled."
MODES = "eager", "compiled"


def sum_messages(h, dst, src):
    return xp.segment_reduce(h, dst, len(h), rows=src)


def build(lib, inputs, **counts):
    if lib.ns is xp:
        return network_step(lib, inputs, sum_messages=sum_messages, **counts)
    return graph_network.build(lib, inputs, **counts)


def _ready(library, options) -> Ready:
    run = build(library, Inputs(options.seed), **graph_network.counts("large", options.scale))
    library.wait(run())
    results = [library.to_numpy(x) for x in run()]
    library.release()
    return Ready(library, run, 1, results)


def _prepare(kind: type, mode: str, options) -> dict:
    return {("network", mode, kind.name): attempt(lambda: _ready(kind(mode == "compiled"), options))}


def _kinds(options) -> list[type]:
    return [libraries.Mlxidx, libraries.Mlx, *([libraries.PyTorch] if options.peers and find_spec("torch") else [])]


def _mode(kind: type, mode: str) -> str:
    return "eager" if kind is libraries.PyTorch else mode


def tasks(_: str, options) -> list[Task]:
    """A task for each library, eager and compiled."""
    pairs = dict.fromkeys((kind, _mode(kind, mode)) for kind in _kinds(options) for mode in MODES)
    return [partial(_prepare, *pair, options) for pair in pairs]


def result(name: str, options, cells: dict) -> dict:
    """The columns, and a row for eager and for compiled code."""
    peers = [cell for key, cell in cells.items() if key[0] == name and key[2] != "mlxidx" and "results" in cell]

    def checked(kind: type, mode: str) -> dict:
        cell = dict(cells.get((name, _mode(kind, mode), kind.name), LATE))
        if "results" not in cell:
            return cell
        if not peers:
            return {"error": "no peer ran, so the results could not be checked"}
        fault = difference(cell.pop("results"), peers[0]["results"], graph_network.tolerance)
        return {"error": fault, "wrong": True} if fault else cell

    rows = [
        {
            "name": f"170K nodes, 1.2M edges, {mode}",
            "targets": {"PyTorch": 1 / 2},
            "cells": {kind.name: checked(kind, mode) for kind in _kinds(options)},
        }
        for mode in MODES
    ]
    return {"note": NOTE, "columns": [kind.name for kind in _kinds(options)], "rows": rows}
