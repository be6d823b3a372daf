"""The ordering benchmark runs, and its check can fail. Nothing here depends on a time."""

import json

import mlx.core as mx
import pytest

import mlxidx as xp

pytest.importorskip("tqdm")

from benchmarks.ordering.__main__ import NAMES, main, verdicts


def run(folder, *arguments):
    small = ["--scale", "0.0001", "--budget", "0", "--no-peers", "--jobs", "1"]
    with mx.config.scoped_update(MLX_ENABLE_TF32=0):  # MLX has read the environment by now.
        return main([*small, "--out", str(folder), *arguments])


@pytest.mark.parametrize("name", NAMES)
def test_every_row_agrees_with_numpy(tmp_path, name):
    assert run(tmp_path, "--set", name) == 0
    rows = json.loads((tmp_path / "results.json").read_text())[name]["rows"]
    assert rows
    assert not any(cell.get("wrong") for row in rows for cell in row["cells"].values())


def test_a_wrong_result_fails_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(xp, "sort", lambda x: x)
    assert run(tmp_path, "--set", "cpu", "--rows", "^sort") == 1


@pytest.mark.subprocess
@pytest.mark.parametrize(("patience", "code"), [("600", 0), ("0", 1)])
def test_processes_prepare_side_by_side_and_a_late_one_fails_the_run(tmp_path, patience, code):
    assert run(tmp_path, "--set", "cpu", "--rows", "^sort|argmax", "--jobs", "2", "--patience", patience) == code
    rows = json.loads((tmp_path / "results.json").read_text())["cpu"]["rows"]
    assert ["ms" in row["cells"]["mlxidx"] for row in rows] == [not code] * 3


def test_a_target_is_judged_against_its_rival():
    def row(name, targets, **times):
        return {"name": name, "targets": targets, "cells": {column: {"ms": ms} for column, ms in times.items()}}

    rows = [row("a i64", {"best peer": 1.5}, mlxidx=2, PyTorch=4, CuPy=1), row("a f64", {"our int64": 2.5}, mlxidx=4)]
    assert verdicts(rows).splitlines()[2:] == [
        "| `a i64` | best peer | 2.00 | 1.50 | MISSED |",
        "| `a f64` | our int64 | 2.00 | 2.50 | met |",
    ]
