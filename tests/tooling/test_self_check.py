"""The report of `python -m mlxidx`. tests/kernels runs its checks."""

import re

import numpy as np
import pytest

import mlxidx as xp
from mlxidx.__main__ import main
from mlxidx._diagnostics import checks, timings

SOUND = "sound", lambda: xp.asarray([1]), np.array([1])


@pytest.fixture(autouse=True)
def no_clock(monkeypatch):
    monkeypatch.setattr(timings, "_SECONDS_EACH", 0)


def test_the_head_has_the_version_and_only_our_settings(monkeypatch, capsys):
    monkeypatch.setattr(checks, "checks", lambda: [SOUND])
    monkeypatch.setenv("MLX_EXAMPLE", "1")
    monkeypatch.setenv("UNRELATED", "private")
    assert main(["--checks-only"]) == 0
    report = capsys.readouterr().out
    assert report.startswith(f"mlxidx {xp.__version__}, MLX ")
    assert "MLX_EXAMPLE=1" in report
    assert "private" not in report
    assert "speed-up" not in report


@pytest.mark.parametrize(
    ("call", "verdict"),
    [
        (lambda: xp.asarray([2]), "DIFFERS"),
        (lambda: xp.asarray([1.0]), "DIFFERS"),
        (lambda: xp.asarray([1])[3], "FAILS: IndexError"),
    ],
)
def test_a_bad_check_fails_the_command_and_hides_no_other(monkeypatch, capsys, call, verdict):
    monkeypatch.setattr(checks, "checks", lambda: [("planted", call, np.array([1])), SOUND])
    assert main(["--checks-only"]) == 1
    assert re.search(rf"planted +{verdict}.*\nsound +ok\n\n1 FAILED", capsys.readouterr().out)


def test_every_workload_agrees_with_mlx_and_gets_its_figures(capsys):
    assert timings.report(1024) == 0
    rows = re.findall(r"^(\w.*?)(?: +\d+\.\d+){3}$", capsys.readouterr().out, re.M)
    assert rows == [workload.name for workload in timings.workloads()]


def test_a_wrong_workload_is_not_timed_and_fails_the_command(monkeypatch, capsys):
    monkeypatch.setattr(checks, "checks", lambda: [SOUND])
    monkeypatch.setattr(timings, "workloads", lambda: [timings.Workload("planted", lambda a: a.few, lambda a: -a.few)])
    assert main([]) == 1
    assert re.search(r"planted +FAILS: .*differs", capsys.readouterr().out)
