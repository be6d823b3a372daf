"""What type checkers and `help` tell users."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import mlxidx as xp

ROOT = Path(__file__).parents[2]


@pytest.mark.subprocess
def test_mypy_accepts_user_code_and_rejects_its_mistakes():
    pytest.importorskip("mypy")
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "tests/data/user_code.py"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("module", [xp, xp.linalg, xp.fft], ids=lambda module: module.__name__)
def test_help_shows_no_plain_mlx_array(module):
    functions = [member for name in module.__all__ if inspect.isfunction(member := getattr(module, name))]
    assert len(functions) > 10
    assert [f.__name__ for f in functions if "mlx.core.array" in f"{inspect.signature(f)} {f.__annotations__}"] == []


def test_all_lists_the_public_names_and_no_helper():
    assert {"take", "linalg", "__array_api_version__", "__array_namespace_info__"} <= set(xp.__all__)
    assert {name for name in xp.__all__ if inspect.ismodule(getattr(xp, name))} == {"fft", "lib", "linalg", "random"}
