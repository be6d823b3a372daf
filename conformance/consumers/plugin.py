"""The pytest plugin that offers mlxidx to a consumer's suite as one more backend, and keeps only its tests.

Each suite has a closed list of backends, so this goes through private names. They are why the versions are pinned.
"""

import re
import sys
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Final

import pytest

import mlxidx
from conformance.consumers.packages import PACKAGES, Package

NAME: Final = mlxidx.__name__

# A test file without these words has no test that takes a backend, and collecting it only costs time.
_TAKES_BACKENDS: Final = re.compile(r"(?<![a-z])xp(?![a-z])|array_api|parametrize_with_checks")


class _ExtraBackend:
    """What array-api-extra's fixtures and tests use of a member of its `Backend` enumeration."""

    name = value = modname = NAME

    def like(self, *others: Any) -> bool:
        return False


def _package(config: pytest.Config) -> Package:
    return PACKAGES[config.getoption("consumer")]


def _offer_to_sklearn() -> None:
    """Replace the generators that the test modules call as they are imported."""
    from sklearn.utils import _array_api

    def combinations(include_numpy_namespaces: bool = True) -> Iterator[tuple[str, None, str]]:
        return ((NAME, None, dtype) for dtype in ("float32", "float64"))

    def mixtures() -> Iterator[tuple[Any, Any, str]]:
        for source, target in ("numpy", NAME), (NAME, "numpy"):
            place = partial(_array_api.NamespaceAndDevice, device=None)
            yield place(source), place(target), f"{source} to {target}"

    _array_api.yield_namespaces = lambda include_numpy_namespaces=True: iter([NAME])
    _array_api.yield_namespace_device_dtype_combinations = combinations
    _array_api.yield_mixed_namespace_input_permutations = mixtures


def _names_us(value: Any) -> bool:
    """Whether a test's parameter is mlxidx, or holds it as scikit-learn's checks and pairs do."""
    if isinstance(value, partial):
        return any(map(_names_us, value.keywords.values()))
    if isinstance(value, tuple):
        return any(map(_names_us, value))
    return value is mlxidx or isinstance(value, _ExtraBackend) or (isinstance(value, str) and value == NAME)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--consumer", choices=list(PACKAGES), help="the package whose tests run")


def pytest_configure(config: pytest.Config) -> None:
    package = _package(config)
    mlxidx.set_default_dtype(package.default_dtype)
    if package.distribution == "scikit-learn":
        _offer_to_sklearn()
    elif package.distribution == "scipy":
        # The marks for all backends but NumPy then apply, and those for one library do not.
        sys.modules["scipy.conftest"].xp_known_backends.add(NAME)
    else:
        # Its tests of deprecations rely on this setting, which is not installed with them.
        config.addinivalue_line("filterwarnings", "error::DeprecationWarning")


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    if collection_path.match("test_*.py") and not _TAKES_BACKENDS.search(collection_path.read_text("utf-8")):
        return True
    return None


@pytest.hookimpl(wrapper=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> Generator[None, object, object]:
    """Make mlxidx the only parameter of the suite's backend fixture."""
    backends = {"scipy": ("xp", mlxidx), "array-api-extra": ("library", _ExtraBackend())}
    name, backend = backends.get(_package(metafunc.config).distribution, ("", None))
    for fixture in metafunc._arg2fixturedefs.get(name, ()):
        if fixture.params:
            fixture.params = [pytest.param(backend, id=NAME)]  # type: ignore[misc]
    return (yield)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items[:] = [item for item in items if hasattr(item, "callspec") and _names_us(tuple(item.callspec.params.values()))]
