"""The benchmark of whole programs runs, and its check can fail. Nothing here depends on a time."""

import json

import mlx.core as mx
import pytest

import mlxidx as xp

pytest.importorskip("tqdm")

from benchmarks.programs import measure, report
from benchmarks.programs.__main__ import main
from benchmarks.programs.libraries import Mlx, Mlxidx
from benchmarks.programs.suite import PROGRAMS


@pytest.fixture
def run_benchmark(tmp_path, monkeypatch):
    """Run the command at the small size, without sampling; return its exit status and its rows."""
    monkeypatch.setattr(measure, "seconds_per_call", lambda *_: [1.0])

    def run(*arguments):
        quick = ["--sizes", "small", "--modes", "eager", "--peers", "mlx", "--warm-up", "0", "--chart", "none"]
        with mx.config.scoped_update(MLX_ENABLE_TF32=0):
            status = main([*quick, "--out", str(tmp_path), *arguments])
        return status, json.loads((tmp_path / "results.json").read_text())["rows"]

    return run


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_program_agrees_with_mlx(run_benchmark, name):
    status, [row] = run_benchmark("--programs", name)
    assert [cell.get("error") for cell in row["cells"].values()] == [None, None]
    assert status == 0


@pytest.mark.compiles
def test_the_compiled_mode_compiles(run_benchmark, monkeypatch):
    compiled, compile = [], xp.compile
    monkeypatch.setattr(xp, "compile", lambda step: compiled.append(step.__name__) or compile(step))
    status, rows = run_benchmark("--programs", "stencil", "--modes", "eager", "compiled")
    assert (status, compiled, [row["mode"] for row in rows]) == (0, ["sweep"], ["eager", "compiled"])


@pytest.mark.parametrize(
    ("name", "member", "fault"),
    [
        ("pagerank", "add_at", lambda self, x, key, values: x.at[key[10:]].add(values[10:])),
        ("pagerank", "add_at", lambda self, x, key, values: x * xp.nan),
        ("pagerank", "add_at", lambda self, x, key, values: x.at[key].add(values)[::-1]),
        ("components", "min_at", lambda self, x, key, values: x),
    ],
    ids=["ten edges of 30,000 lost", "nan", "order", "integers"],
)
def test_a_wrong_result_fails_the_run(run_benchmark, monkeypatch, capsys, name, member, fault):
    monkeypatch.setattr(Mlxidx, member, fault)
    status, _ = run_benchmark("--programs", name)
    assert status == 1
    assert f"| {name}, small, eager | WRONG |" in capsys.readouterr().out


def test_an_error_is_reported_and_the_run_goes_on(run_benchmark, monkeypatch):
    monkeypatch.setattr(Mlxidx, "add_at", lambda *_: 1 / 0)
    status, rows = run_benchmark("--programs", "pagerank", "stencil")
    failed, timed = (row["cells"]["mlxidx"] for row in rows)
    assert status == 1
    assert failed["error"].startswith("ZeroDivisionError")
    assert "ms" in timed


def test_a_result_that_no_peer_confirms_has_no_time(run_benchmark, monkeypatch):
    monkeypatch.setattr(Mlxidx, "add_at", Mlx.add_at)
    monkeypatch.setattr(Mlx, "add_at", lambda *_: 1 / 0)
    status, [row] = run_benchmark("--programs", "pagerank")
    assert status == 1
    assert "could not be checked" in row["cells"]["mlxidx"]["error"]


def test_the_summary_gives_our_time_over_the_peers():
    rows = [
        {"program": name, "size": "small", "mode": "eager", "cells": {"mlxidx": {"ms": ours}, "MLX": {"ms": 2}}}
        for name, ours in [("a", 1), ("b", 32), ("c", 2)]
    ]
    last = report.summary({"peers": ["MLX"], "rows": rows}).splitlines()[-1]
    assert last == "| MLX, all | 3 of 3 | 2.00 | 1.00 | 16.00 (b, small, eager) |"


def test_the_report_and_chart_are_redrawn_from_the_figures(run_benchmark, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    run_benchmark("--programs", "stencil")
    printed = capsys.readouterr().out
    run_benchmark("--redraw", str(tmp_path / "results.json"), "--chart", "svg")
    assert capsys.readouterr().out == printed == (tmp_path / "results.md").read_text()
    assert "stencil" in (tmp_path / "programs.svg").read_text()
