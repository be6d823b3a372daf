"""The benchmark command runs, and its check can fail. Nothing here depends on a time."""

import json
from pathlib import Path

import pytest

import mlxidx as xp

pytest.importorskip("tqdm")


@pytest.fixture
def run_benchmark(tmp_path, monkeypatch):
    """Run the command at a tiny scale; return its exit status and its figures for each set."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.indexing.__main__ import main

    def run(*arguments):
        quick = ["--scale", "0.0001", "--budget", "0", "--peers", "none", "--chart", "none"]
        status = main([*quick, "--out", str(tmp_path), *arguments])
        return status, json.loads((tmp_path / "results.json").read_text())["sets"]

    return run


@pytest.mark.parametrize("name", ["standard", "seeded", "layouts", "cpu", "small", "interfaces", "scaling"])
def test_every_row_agrees_with_numpy(run_benchmark, name):
    status, sets = run_benchmark("--set", name)
    assert status == 0
    assert not any(cell.get("wrong") for row in sets[name]["rows"] for cell in row["cells"].values())


@pytest.mark.parametrize(
    "fault", [lambda x: x[::-1], lambda x: x[:-1], lambda x: xp.astype(x, xp.float32)], ids=["order", "shape", "dtype"]
)
def test_a_wrong_result_fails_the_run(run_benchmark, monkeypatch, capsys, fault):
    take = xp.take
    monkeypatch.setattr(xp, "take", lambda *args, **kwargs: fault(take(*args, **kwargs)))
    status, _ = run_benchmark("--rows", "take 1-D i64")
    assert status == 1
    assert "| WRONG | WRONG |" in capsys.readouterr().out


def test_an_error_is_reported_and_the_run_goes_on(run_benchmark, monkeypatch):
    monkeypatch.setattr(xp, "diag", lambda x: 1 / 0)
    status, sets = run_benchmark("--rows", "diag|nonzero")
    diag, nonzero = (row["cells"]["mlxidx"] for row in sets["standard"]["rows"])
    assert status == 1
    assert diag["error"].startswith("ZeroDivisionError")
    assert "ms" in nonzero


def test_the_report_and_chart_are_redrawn_from_the_figures(run_benchmark, tmp_path):
    pytest.importorskip("matplotlib")
    run_benchmark("--rows", "diag")
    written = (tmp_path / "results.md").read_text()
    run_benchmark("--redraw", str(tmp_path / "results.json"), "--chart", "svg")
    assert (tmp_path / "results.md").read_text() == written
    assert "diag i64 16K" in (tmp_path / "standard.svg").read_text()
