"""The packages whose suites run, and the check that their versions are the pinned ones."""

import importlib.metadata
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Final, NamedTuple

from packaging.requirements import Requirement

PROJECT: Final = Path(__file__).parents[2]


class Package(NamedTuple):
    """One row of the table."""

    name: str
    distribution: str
    tests: str  # The folder that holds them, within `site`.
    default_dtype: str

    def site(self) -> Path:
        """The folder that the distribution is installed in."""
        return Path(str(importlib.metadata.distribution(self.distribution).locate_file("")))


_SCIPY: Final = (
    "_lib", "cluster", "differentiate", "fft", "integrate", "interpolate", "linalg", "ndimage", "optimize", "signal",
    "spatial", "special", "stats",
)  # fmt: skip

# Only scikit-learn's tests do not expect float64 as the default dtype.
PACKAGES: Final = {
    package.name: package
    for package in (
        Package("array_api_extra", "array-api-extra", "array_api_extra/tests/main", "float64"),
        *(Package(f"scipy.{name}", "scipy", f"scipy/{name}", "float64") for name in _SCIPY),
        Package("sklearn", "scikit-learn", "sklearn", "float32"),
    )
}

QUICK: Final = (
    *(PACKAGES[name] for name in ("array_api_extra", "scipy.fft", "scipy.special", "scipy.stats")),
    PACKAGES["sklearn"]._replace(tests="sklearn/mixture"),
)


class VersionError(Exception):
    """A consumer is missing, or is not at its pinned version."""


def versions(packages: Iterable[Package]) -> dict[str, str]:
    """The installed version of each distribution. Raises `VersionError` unless the `consumers` extra allows it."""
    extra = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["consumers"]
    pins = {pin.name: pin for pin in map(Requirement, extra)}
    remedy = "On Python 3.12 or later, run: pip install '.[consumers]'"
    found = {}
    for name in dict.fromkeys(package.distribution for package in packages):
        try:
            found[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            raise VersionError(f"{name} is not installed. {remedy}") from None
        if found[name] not in pins[name].specifier:
            raise VersionError(f"{name} is at {found[name]}, but the pin is {pins[name]}. {remedy}")
    return found
