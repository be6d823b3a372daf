"""The large graph network of `benchmarks.programs`, in which mlxidx passes its messages by `segment_reduce`."""

from dataclasses import replace
from importlib.util import find_spec

import mlxidx as xp
from benchmarks.programs import libraries
from benchmarks.programs.measure import Comparison
from benchmarks.programs.suite.training import graph_network, network_step

NOTE = "The gradient of a graph network of 3 layers, checked against MLX's. PyTorch is not compiled."


def sum_messages(h, dst, src):
    return xp.segment_reduce(h, dst, len(h), rows=src)


def build(lib, inputs, **counts):
    if lib.ns is xp:
        return network_step(lib, inputs, sum_messages=sum_messages, **counts)
    return graph_network.build(lib, inputs, **counts)


def measure(options) -> dict:
    """The columns, and a row for eager and for compiled code."""
    peers = [libraries.Mlx, *([libraries.PyTorch] if options.peers and find_spec("torch") else [])]
    counts = graph_network.counts("large", options.scale)
    comparison, rows = Comparison(replace(graph_network, build=build), counts, options.seed, options.budget), []
    for mode in "eager", "compiled":
        cells = {
            kind.name: comparison.cell(kind, mode == "compiled" and kind is not libraries.PyTorch, kind in peers)
            for kind in [*peers, libraries.Mlxidx]
        }
        rows.append({"name": f"170K nodes, 1.2M edges, {mode}", "targets": {"PyTorch": 1 / 2}, "cells": cells})
    return {"note": NOTE, "columns": ["mlxidx", *(peer.name for peer in peers)], "rows": rows}
