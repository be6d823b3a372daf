"""The consumers' results, held against the list of known failures."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Final, NamedTuple

from conformance.consumers.packages import NEEDS_WRITABLE_EXPORT
from conformance.results import Result, aligned, cases, faults

FAILURES: Final = Path(__file__).with_name("failures.toml")

REQUIRED_RATE: Final = 0.995

_OUTCOMES: Final = "passed", "listed", "failed", "skipped", "xfailed"


class Cause(NamedTuple):
    """One entry of the list. Its keys are described at the top of that file."""

    title: str
    why: str
    failure: str
    tests: list[str]

    def explains(self, test: str, message: str) -> bool:
        """Whether this entry names `test` and foretells its `message`."""
        named = test in self.tests or test.partition("[")[0] in self.tests
        return named and re.search(self.failure, message, re.DOTALL) is not None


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


def pass_rate(results: Sequence[Result], more_failures: int = 0) -> float:
    """The share that passed of the tests that ran. A listed failure is still a failure here."""
    counts = Counter(result.outcome for result in results)
    return counts["passed"] / max(1, counts["passed"] + counts["listed"] + counts["failed"] + more_failures)


def _row(name: str, results: Sequence[Result]) -> tuple[object, ...]:
    counts = Counter(result.outcome for result in results)
    return name, *(counts[outcome] for outcome in _OUTCOMES), f"{pass_rate(results):.2%}"


def summary(results: Sequence[Result]) -> str:
    """The table by package, then the number of listed failures by cause, then each unlisted failure."""
    packages = dict.fromkeys(result.chapter for result in results)
    rows = [_row(name, [result for result in results if result.chapter == name]) for name in packages]
    lines = aligned([("package", *_OUTCOMES, "pass rate"), *rows, _row("total", results)])
    if refused := sum(result.outcome == "xfailed" and result.message == NEEDS_WRITABLE_EXPORT for result in results):
        lines.append(
            f"{refused:>5} of the xfailed pass an array as `output=`, which SciPy skips for JAX and Dask. "
            f"With them as failures the pass rate is {pass_rate(results, refused):.2%}."
        )
    listed = Counter(result.message for result in results if result.outcome == "listed")
    lines += [f"{count:>5} listed in {FAILURES.name}: {title}" for title, count in listed.most_common()]
    lines += [f"FAILED {result.test}: {result.message[:160]}" for result in faults(results)]
    return "\n".join(lines)
