"""The command that runs NumPy's own tests: NumPy does not do the work, and the list of failures is held to account."""

import numpy as np
import pytest

from conformance.numpy_tests import __main__ as command

pytestmark = [
    pytest.mark.subprocess,
    pytest.mark.skipif(not np.__version__.startswith(f"{command.NUMPY}."), reason="the command needs its own NumPy"),
]

TESTS = """
import numpy as np
from numpy import hstack
from numpy.testing import assert_equal

def test_ours():
    assert type(hstack([np.arange(2), 5])).__module__ == "mlxidx"
    assert_equal(hstack([np.arange(2), 5]), [0, 1, 5])

def test_strings():
    np.array(["a"])

def test_wrong():
    assert_equal(np.arange(2), [0, 2])

def test_lacking():
    np.unwrap([0.0])
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command on TESTS with a list of the given failures; return its exit status and its output."""
    monkeypatch.setattr(command, "FAILURES", tmp_path / "failures.toml")
    monkeypatch.setattr(command, "_copy_tests", lambda to: (to / "test_a.py").write_text(command.redirected(TESTS)))

    def run(failure, *names):
        tests = [f"test_a.test_{name}" for name in names]
        command.FAILURES.write_text(f'[[cause]]\ntitle = "t"\nwhy = "w"\nfailure = "{failure}"\ntests = {tests}')
        return command.main([]), capsys.readouterr().out

    return run


def test_listed_failures_and_other_dtypes_pass_the_command(run):
    status, output = run("not equal|mlxidx has no unwrap", "wrong", "lacking")
    assert status == 0
    assert ["total", "1", "1", "2", "0", "0"] in [line.split() for line in output.splitlines()]


def test_a_failure_with_another_message_fails_the_command(run):
    status, output = run("mlxidx has no", "wrong", "lacking")
    assert status == 1
    assert "FAILED test_a.test_wrong" in output


def test_a_stale_entry_fails_the_command(run):
    status, output = run("not equal|mlxidx has no", "wrong", "lacking", "ours")
    assert status == 1
    assert "FAILED" not in output
    assert "STALE test_a.test_ours" in output


def test_an_import_that_would_reach_numpy_is_refused():
    with pytest.raises(ValueError, match=r"import numpy\.ma"):
        command.redirected("import numpy.ma as ma\n")
