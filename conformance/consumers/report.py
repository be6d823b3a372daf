"""The consumers' results, held against the list of known failures."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Final, NamedTuple

from conformance.results import Result, aligned, cases, faults

FAILURES: Final = Path(__file__).with_name("failures.toml")

REQUIRED_RATE: Final = 0.999

_OUTCOMES: Final = "passed", "listed", "failed", "skipped", "xfailed"


def _stands_for(name: str, test: str) -> bool:
    return name in (test, test.partition("[")[0])


class Cause(NamedTuple):
    """One entry of the list. Its keys are described at the top of that file."""

    title: str
    why: str
    failure: str
    tests: list[str]

    def explains(self, test: str, message: str) -> bool:
        """Whether this entry names `test` and foretells its `message`."""
        return (
            any(_stands_for(name, test) for name in self.tests)
            and re.search(self.failure, message, re.DOTALL) is not None
        )


def causes(path: Path) -> list[Cause]:
    """The entries of the list in `path`."""
    return [Cause(**entry) for entry in tomllib.loads(path.read_text()).get("cause", [])]


def read(junit: Path, package: str, known: Sequence[Cause]) -> list[Result]:
    """The results in `junit`. A known failure has the outcome "listed", and its cause's title as its message."""
    results = []
    for group, name, outcome, message in cases(junit):
        test = f"{group}.{name}".removeprefix(".")
        if outcome in ("failed", "error"):
            title = next((cause.title for cause in known if cause.explains(test, message)), None)
            outcome, message = ("listed", title) if title else ("failed", message)
        results.append(Result(package, test, outcome, " ".join(message.split())))
    return results


def stale(known: Sequence[Cause], results: Sequence[Result], packages: Sequence[str]) -> list[str]:
    """The listed tests of `packages`, whose suites ran in full, that did not fail as foretold."""
    listed = [result for result in results if result.outcome == "listed"]
    return [
        name
        for cause in known
        for name in cause.tests
        if name.startswith(tuple(f"{package}." for package in packages))
        and not any(result.message == cause.title and _stands_for(name, result.test) for result in listed)
    ]


def pass_rate(results: Sequence[Result]) -> float:
    """The share that passed of the tests that ran. A listed failure is still a failure here."""
    counts = Counter(result.outcome for result in results)
    return counts["passed"] / max(1, counts["passed"] + counts["listed"] + counts["failed"])


def _row(name: str, results: Sequence[Result]) -> tuple[object, ...]:
    counts = Counter(result.outcome for result in results)
    return name, *(counts[outcome] for outcome in _OUTCOMES), f"{pass_rate(results):.2%}"


def summary(results: Sequence[Result]) -> str:
    """The table by package, then the number of listed failures by cause, then each unlisted failure."""
    packages = dict.fromkeys(result.chapter for result in results)
    rows = [_row(name, [result for result in results if result.chapter == name]) for name in packages]
    lines = aligned([("package", *_OUTCOMES, "pass rate"), *rows, _row("total", results)])
    listed = Counter(result.message for result in results if result.outcome == "listed")
    lines += [f"{count:>5} listed in {FAILURES.name}: {title}" for title, count in listed.most_common()]
    lines += [f"FAILED {result.test}: {result.message[:160]}" for result in faults(results)]
    return "\n".join(lines)
