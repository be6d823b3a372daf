"""Run NumPy's installed tests of indexing, item selection, index tricks, set routines and shapes on mlxidx.

The files are copied with their imports of NumPy redirected, and are otherwise unedited. The default dtype is float64.
An expected error must be of the same class, but may have other words.
A test counts under "other dtype" if mlxidx refuses one of its dtypes, such as strings, objects or records.
Exit status: 0 if failures.toml lists every other failure and nothing else, 1 if not, 2 if the tests cannot run.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import numpy

from conformance import child
from conformance.consumers.report import Cause, causes, read
from conformance.results import Result, aligned, faults

FAILURES: Final = Path(__file__).with_name("failures.toml")
# The release whose tests failures.toml describes.
NUMPY: Final = "2.4"
FILES: Final = {
    "_core": "indexing indexerrors item_selection shape_base",
    "lib": "index_tricks arraysetops shape_base arraypad twodim_base",
}

_STAND_IN: Final = f"{__package__}.stand_in"
# These would test NumPy: mlxidx's `ndindex` is NumPy's, and so is the stand-in's `may_share_memory`.
_LEFT_OUT = "not test_ndindex and not TestMayShareMemory"
if sys.version_info < (3, 12):  # It makes a memoryview of an array, and only later Pythons ask a class for its buffer.
    _LEFT_OUT += " and not test_array_like_values"
_OTHER_DTYPE: Final = re.compile(r"TypeError: (dtype .* is not supported; the dtypes|cannot read .* as numbers)")
_OUTCOMES: Final = "passed", "other dtype", "listed", "failed", "skipped"


def redirected(source: str) -> str:
    """A test file that imports the stand-in wherever it imported NumPy."""
    source = re.sub(r"^(\s*)from numpy\b[\w.]* import", rf"\1from {_STAND_IN} import", source, flags=re.M)
    source = re.sub(r"^(\s*)import numpy as np$", rf"\1import {_STAND_IN} as np", source, flags=re.M)
    if found := re.search(r"^\s*import numpy\b.*", source, flags=re.M):
        raise ValueError(f"cannot redirect {found[0].strip()!r}")
    return source


def _copy_tests(scratch: Path) -> None:
    for package, names in FILES.items():
        for name in names.split():
            source = Path(numpy.__file__).with_name(package) / "tests" / f"test_{name}.py"
            copy = scratch / f"test_{package.strip('_')}_{name}.py"
            copy.write_text(redirected(source.read_text("utf-8")), "utf-8")


def classified(result: Result) -> Result:
    """`result` with its file as its chapter, and with the outcomes that the table has."""
    outcome = "skipped" if result.outcome == "xfailed" else result.outcome
    if outcome == "failed" and _OTHER_DTYPE.search(result.message):
        outcome = "other dtype"
    return result._replace(chapter=result.test.partition(".")[0].removeprefix("test_"), outcome=outcome)


def stale(results: Sequence[Result], known: Sequence[Cause]) -> list[str]:
    """The listed names under which no test failed for the listed cause."""
    listed = [result for result in results if result.outcome == "listed"]
    used = {(result.message, name) for result in listed for name in (result.test, result.test.partition("[")[0])}
    return [test for cause in known for test in cause.tests if (cause.title, test) not in used]


def _summary(results: Sequence[Result]) -> list[str]:
    counts = Counter((chapter, result.outcome) for result in results for chapter in (result.chapter, "total"))
    chapters = *dict.fromkeys(result.chapter for result in results), "total"
    lines = aligned([("file", *_OUTCOMES), *((name, *(counts[name, kind] for kind in _OUTCOMES)) for name in chapters)])
    listed = Counter(result.message for result in results if result.outcome == "listed")
    lines += [f"{count:>5} listed in {FAILURES.name}: {title}" for title, count in listed.most_common()]
    return lines + [f"FAILED {result.test}: {result.message[:160]}" for result in faults(results)]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("-k", metavar="EXPRESSION", help="select tests by name, as pytest does")
    parser.add_argument("--verbose", action="store_true", help="show pytest's output, with the tracebacks")
    options = parser.parse_args(arguments)
    if not numpy.__version__.startswith(f"{NUMPY}."):
        print(f"The list of failures is for NumPy {NUMPY}, but {numpy.__version__} is installed.", file=sys.stderr)
        return 2
    known, environment = causes(FAILURES), child.environment()
    project = str(Path(__file__).parents[2])
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), project]))
    with tempfile.TemporaryDirectory() as name:
        scratch, junit = Path(name), Path(name, "results.xml")
        _copy_tests(scratch)
        chosen = f"{_LEFT_OUT} and ({options.k})" if options.k else _LEFT_OUT
        command = [*child.pytest_command(scratch, junit), "--tb=native", "-k", chosen]
        # As in NumPy's own settings, a warning that a test does not expect fails it.
        command += ["-m", "not slow", "-W", "error", "-W", "ignore::pytest.PytestUnknownMarkWarning"]
        run = subprocess.run(command, cwd=scratch, env=environment, capture_output=not options.verbose, text=True)
        results = list(map(classified, read(junit, "", known))) if junit.is_file() else []
    if not results or run.returncode not in child.FINISHED:
        print(f"{(run.stdout or '')[-2000:]}{(run.stderr or '')[-2000:]}", file=sys.stderr)
        print(f"The tests did not run to their end: pytest's exit status was {run.returncode}.", file=sys.stderr)
        return 2
    unused = [] if options.k else stale(results, known)
    print(f"The tests of NumPy {numpy.__version__} on mlxidx", *_summary(results), sep="\n")
    for test in unused:
        print(f"STALE {test}: it is in {FAILURES.name}, but does not fail as listed")
    return 1 if faults(results) or unused else 0


if __name__ == "__main__":
    sys.exit(main())
