"""The outcome of each test, read from pytest's JUnit file, and the summary by chapter."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final, NamedTuple
from xml.etree import ElementTree

WRONG_TESTS: Final = Path(__file__).with_name("wrong_tests.toml")

OUTCOMES: Final = "passed", "failed", "error", "skipped", "wrong test"
_BY_TAG: Final = {"failure": "failed", "error": "error", "skipped": "skipped"}


class Result(NamedTuple):
    """One test of the suite."""

    chapter: str
    test: str
    outcome: str  # One of OUTCOMES.
    message: str


def cases(junit: Path) -> Iterator[tuple[str, str, str, str]]:
    """The class, name, outcome and message of each test in `junit`. The outcome may also be "xfailed"."""
    for case in ElementTree.parse(junit).iter("testcase"):
        outcome, message = "passed", ""
        for child in case:
            if child.tag in _BY_TAG:
                outcome = "xfailed" if child.get("type") == "pytest.xfail" else _BY_TAG[child.tag]
                message = child.get("message", "")
        yield case.get("classname", ""), case.attrib["name"], outcome, message


def read(junit: Path, wrong_tests: Path = WRONG_TESTS) -> list[Result]:
    """The results in `junit`. A failure counts as the test's own fault only if `wrong_tests` foretells its text."""
    excuses = {entry["test"]: entry["failure"] for entry in tomllib.loads(wrong_tests.read_text()).get("wrong", [])}
    results = []
    for group, test, outcome, message in cases(junit):
        # A file that cannot be collected has no class, and is itself the name.
        module = re.search(r"\.test_(\w+)", group or test)
        chapter = module[1] if module else "collection"
        outcome = "skipped" if outcome == "xfailed" else outcome
        excuse = excuses.get(f"test_{chapter}.py::{test}")
        if outcome == "failed" and excuse and re.search(excuse, message):
            outcome = "wrong test"
        results.append(Result(chapter, test, outcome, message.partition("\n")[0]))
    return results


def faults(results: Sequence[Result]) -> list[Result]:
    """The results that count against the namespace."""
    return [result for result in results if result.outcome in ("failed", "error")]


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    """The lines of a table with names in its first column and figures in the others."""
    width = max(len(str(row[0])) for row in rows)
    return [f"{name:<{width}}" + "".join(f"{cell:>12}" for cell in cells) for name, *cells in rows]


def _table(results: Sequence[Result]) -> list[str]:
    counts = Counter((chapter, result.outcome) for result in results for chapter in (result.chapter, "total"))
    chapters = [*sorted({result.chapter for result in results}), "total"]
    rows: list[tuple[object, ...]] = [("chapter", *OUTCOMES)]
    rows += [(chapter.replace("_", " "), *(counts[chapter, outcome] for outcome in OUTCOMES)) for chapter in chapters]
    return aligned(rows)


def summary(results: Sequence[Result]) -> str:
    """The table by chapter, then the reasons for skips, then each test that did not pass."""
    lines = _table(results)
    skips: dict[str, list[str]] = {}
    for result in results:
        if result.outcome == "skipped":
            skips.setdefault(result.message, []).append(result.test)
    for reason, tests in skips.items():
        names = ", ".join(tests[:5]) + (", ..." if len(tests) > 5 else "")
        lines.append(f"The suite skipped {len(tests)} ({reason}): {names}")
    for chapter, test, outcome, message in results:
        if outcome not in ("passed", "skipped"):
            detail = f"see {WRONG_TESTS.name}" if outcome == "wrong test" else message[:160]
            lines.append(f"{outcome.upper()} test_{chapter}.py::{test}: {detail}")
    return "\n".join(lines)
