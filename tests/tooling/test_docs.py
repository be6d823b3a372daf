"""Every example in the README, the manual and the docstrings runs, and every public name is documented."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest
from support.helpers import assert_examples_run

import mlxidx as xp

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "src" / "mlxidx"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Its examples need SciPy, so tests/ecosystem runs them.
OWN_PAGES = [page for page in PAGES if page.name != "scipy-and-scikit-learn.md"]


@pytest.mark.parametrize("page", [page for page in OWN_PAGES if "```pycon" in page.read_text()], ids=lambda p: p.name)
def test_examples(page):
    assert_examples_run(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_escapes_and_no_link_is_dead(page):
    text = page.read_text()
    assert "```python" not in text, "write examples as pycon blocks, which run"
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("module", [xp, xp.linalg, xp.fft, xp.random], ids=lambda module: module.__name__)
def test_every_public_function_has_a_docstring(module):
    members = [getattr(module, name) for name in module.__all__]
    functions = [member for member in members if inspect.isroutine(member) or inspect.isclass(member)]
    assert len(functions) > 10
    assert [function.__name__ for function in functions if not function.__doc__] == []


@pytest.mark.parametrize(
    "path", [path for path in sorted(SOURCE.rglob("*.py")) if ">>>" in path.read_text()], ids=lambda path: path.stem
)
def test_examples_in_docstrings(path):
    module = importlib.import_module(".".join(path.relative_to(SOURCE.parent).with_suffix("").parts))
    failed, attempted = doctest.testmod(module, globs={"xp": xp}, optionflags=doctest.ELLIPSIS)
    assert attempted == path.read_text().count(">>>")
    assert not failed
