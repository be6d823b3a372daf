"""Starting pytest on another project's suite, in a process and a directory of its own."""

import os
import sys
from pathlib import Path
from typing import Final

import pytest

# The exit statuses of a run that reached its end.
FINISHED: Final = pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED


def environment(*dropped: str) -> dict[str, str]:
    """This process's variables, without pytest's and those that start with one of `dropped`."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", *dropped))}
    if "PYTHONPATH" in kept:  # The suite runs in another directory.
        kept["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, kept["PYTHONPATH"].split(os.pathsep)))
    return kept


def pytest_command(root: Path, junit: Path) -> list[str]:
    """The start of a command that names tests from `root` and writes their results to `junit`."""
    quiet = "-q", "-rN", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"
    return [sys.executable, "-m", "pytest", *quiet, f"--rootdir={root}", f"--junitxml={junit}"]
