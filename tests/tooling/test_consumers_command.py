"""The command that runs the consumers' suites, tried on a miniature package that poses as array-api-extra."""

import pytest

from conformance.consumers import __main__ as command
from conformance.consumers import packages, report

pytestmark = pytest.mark.subprocess

SUITE = """
import ctypes, os, pytest

@pytest.fixture(params=["numpy", "torch"])
def library(request):
    return request.param

@pytest.fixture
def xp(library):
    return __import__(library.modname)

def test_default_dtype(xp):
    assert xp.ones(1).dtype == xp.float64

def test_without_a_backend():
    raise AssertionError

def test_skipped(xp):
    pytest.skip()
"""
FAILING = "def test_bad(xp):\n    raise ValueError('as foretold')\n"
LIST = """
[[cause]]
title = "known"
why = ""
failure = "{}"
tests = ["array_api_extra.tests.main.test_all.test_bad"]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(tests="", version="0.12.0", foretold="foretold"):
        files = {
            "array_api_extra/tests/main/test_all.py": SUITE + tests,
            f"array_api_extra-{version}.dist-info/METADATA": f"Name: array-api-extra\nVersion: {version}\n",
            "failures.toml": LIST.format(foretold),
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(report, "FAILURES", tmp_path / "failures.toml")

    return install


def _run(capsys, *arguments):
    status = command.main(arguments)
    return status, " ".join("".join(capsys.readouterr()).split())


def test_a_listed_failure_lowers_the_rate_and_fails_only_a_full_run(install, capsys, monkeypatch):
    install(FAILING)
    status, printed = _run(capsys, "array_api_extra")
    assert status == 0
    assert "array_api_extra 1 1 0 1 0 50.00%" in printed
    assert "1 listed in failures.toml: known" in printed
    monkeypatch.setattr(command, "PACKAGES", {"array_api_extra": packages.PACKAGES["array_api_extra"]})
    status, printed = _run(capsys)
    assert status == 1
    assert "a full run needs 99.9%" in printed


def test_a_listed_test_that_fails_in_another_way_fails_the_command(install, capsys):
    install(FAILING, foretold="something else")
    status, printed = _run(capsys, "array_api_extra")
    assert status == 1
    assert "FAILED array_api_extra.tests.main.test_all.test_bad[mlxidx]: ValueError: as foretold" in printed


def test_the_run_goes_on_after_a_crash_and_a_hang_that_holds_the_interpreter(install, capsys):
    install(
        "def test_crash(xp):\n    os._exit(1)\n"
        "def test_hang(xp):\n    ctypes.PyDLL(None).sleep(600)\n"
        "def test_after(xp):\n    assert xp.pi > 3\n"
    )
    status, printed = _run(capsys, "array_api_extra", "--timeout=2")
    assert status == 1
    assert "array_api_extra 2 0 2 1 0" in printed


@pytest.mark.parametrize("tests", ["", "def test_bad(xp):\n    assert xp.pi > 3\n"], ids=["gone", "passes"])
def test_a_stale_entry_fails_a_run_of_its_whole_package(install, capsys, tests):
    install(tests)
    status, printed = _run(capsys, "array_api_extra")
    assert status == 1
    assert "STALE array_api_extra.tests.main.test_all.test_bad" in printed


def test_a_listed_test_that_was_not_chosen_is_not_stale(install, capsys):
    install(FAILING)
    assert _run(capsys, "array_api_extra", "-k", "default_dtype")[0] == 0


def test_a_suite_that_cannot_be_collected_fails_the_command(install, capsys):
    install("import absent_module\n")
    assert _run(capsys, "array_api_extra", "-k", "test")[0] != 0


def test_another_version_is_refused(install, capsys):
    install(version="0.13.0")
    status, printed = _run(capsys, "array_api_extra")
    assert status == 2
    assert "is at 0.13.0, but the pin is array-api-extra==0.12.*" in printed


def test_each_listed_failure_has_a_reason_and_belongs_to_a_package():
    for cause in report.causes(report.FAILURES):
        assert cause.why and cause.failure
        assert all(test.startswith(tuple(packages.PACKAGES)) for test in cause.tests)
