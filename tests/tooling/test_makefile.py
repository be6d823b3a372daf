"""The Makefile's check of the interpreter."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.subprocess

OLD_PYTHON = """#!{}
import sys
sys.version_info, sys.version = (3, 9, 6), "3.9.6 (default)"
exec(sys.argv[2])
"""


def test_an_old_python_is_refused_before_an_environment_is_made(tmp_path):
    python, environment = tmp_path / "python", tmp_path / "venv"
    python.write_text(OLD_PYTHON.format(sys.executable))
    python.chmod(0o755)
    command = ["make", "demo", f"PYTHON={python}", f"VENV={environment}"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode
    assert f"needs Python 3.11 or later, and {python} is 3.9.6" in done.stderr
    assert not environment.exists()
