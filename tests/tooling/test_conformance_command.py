"""The command that runs array-api-tests, tried on a miniature suite."""

from pathlib import Path

import pytest

from conformance import checkout, results, standard

pytestmark = pytest.mark.subprocess

CONFTEST = """
def pytest_addoption(parser):
    for name in "--max-examples", "--skips-file", "--xfails-file":
        parser.addoption(name)
    parser.addoption("--disable-deadline", action="store_true")
"""
CHAPTER = """
import os
import pytest

def test_nothing_is_left_out():
    assert "ARRAY_API_TESTS_SKIP_DTYPES" not in os.environ

def test_namespace():
    assert os.environ["ARRAY_API_TESTS_MODULE"] == "mlxidx"

@pytest.mark.skip(reason="flaky")
def test_skipped():
    pass
"""


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def suite(tmp_path, monkeypatch):
    root = tmp_path / "suite"
    _write(root / ".git/HEAD", "ref: refs/heads/master\n")
    _write(root / ".git/packed-refs", f"{checkout.SUITE_COMMIT} refs/heads/master\n")
    _write(root / "array-api/.git", "gitdir: ../.git/modules/array-api\n")
    _write(root / ".git/modules/array-api/HEAD", checkout.STANDARD_COMMIT)
    _write(root / "conftest.py", CONFTEST)
    _write(root / "array_api_tests/test_first_chapter.py", CHAPTER)
    monkeypatch.setenv("ARRAY_API_TESTS_DIR", str(root))
    monkeypatch.setenv("ARRAY_API_TESTS_SKIP_DTYPES", "float64")
    return root


def test_a_clean_run_prints_its_table_and_leaves_the_checkout_alone(suite, capsys):
    before = set(suite.rglob("*"))
    assert standard.main([]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "first chapter 2 0 0 1 0" in printed
    assert "skipped 1 (flaky)" in printed
    assert set(suite.rglob("*")) == before


def test_a_failure_fails_the_command(suite, capsys):
    assert standard.main(["--namespace", "numpy"]) == 1
    assert "FAILED test_first_chapter.py::test_namespace" in capsys.readouterr().out


def test_a_run_that_dies_fails_the_command(suite):
    _write(suite / "array_api_tests/test_later.py", "import os\ndef test_abort():\n    os._exit(0)\n")
    assert standard.main([]) == 2


def test_without_a_checkout_the_command_says_how_to_make_one(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ARRAY_API_TESTS_DIR", str(tmp_path / "absent"))
    assert standard.main([]) == 2
    assert f"git clone {checkout.REPOSITORY}" in capsys.readouterr().err


def test_another_commit_is_refused(suite):
    _write(suite / ".git/refs/heads/master", "1" * 40)
    with pytest.raises(checkout.CheckoutError, match="is at 1111111"):
        checkout.verified()


@pytest.mark.parametrize(("message", "outcome"), [("as foretold", "wrong test"), ("a real fault", "failed")])
def test_a_wrong_test_excuses_only_the_failure_foretold(tmp_path, message, outcome):
    _write(tmp_path / "wrong.toml", '[[wrong]]\ntest = "test_fft.py::test_a"\nfailure = "foretold"\nproof = ""')
    case = f'<testcase classname="array_api_tests.test_fft" name="test_a"><failure message="{message}"/></testcase>'
    _write(tmp_path / "results.xml", case)
    assert [result.outcome for result in results.read(tmp_path / "results.xml", tmp_path / "wrong.toml")] == [outcome]


def test_the_workflow_checks_out_the_pinned_commits():
    workflow = (Path(__file__).parents[2] / ".github/workflows/ci.yml").read_text()
    assert f"ref: {checkout.SUITE_COMMIT}" in workflow
    assert f"ref: {checkout.STANDARD_COMMIT}" in workflow
