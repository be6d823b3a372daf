"""Run the installed test suites of SciPy, scikit-learn and array-api-extra on mlxidx, and print a table.

The pass rate is that of the tests that ran. Skips and xfails are the packages' own marks for every backend
but NumPy. Tests marked slow are left out, as in `scipy.test()`.
Exit status: 0 if failures.toml lists every failure and nothing else, 1 if not or if a full run passes less than 99.9%,
2 if a suite cannot run to its end.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import pytest

from conformance import child
from conformance.consumers import packages, report
from conformance.consumers.packages import PACKAGES, Package
from conformance.results import Result, faults


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance.consumers", description=__doc__)
    parser.add_argument("packages", nargs="*", help=f"any of {', '.join(PACKAGES)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="only a part that takes about a minute")
    parser.add_argument("-k", metavar="EXPRESSION", default="", help="select tests by name, as pytest does")
    parser.add_argument("--workers", type=int, default=1, help="processes to test in (default: 1)")
    parser.add_argument("--timeout", type=float, default=300, help="seconds until a test counts as hung (default: 300)")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep each package's tracebacks and JUnit file")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.packages if name not in PACKAGES]:
        parser.error(f"unknown package {unknown[0]!r}; the packages are {', '.join(PACKAGES)}")
    if options.quick and options.packages:
        parser.error("--quick chooses the packages itself")
    if options.workers < 1:
        parser.error(f"--workers must be at least 1, not {options.workers}")
    return options


def _environment() -> dict[str, str]:
    # The suites' own variables choose backends, devices, seeds and downloads.
    kept = child.environment("SCIPY_", "SKLEARN_")
    path = os.pathsep.join(filter(None, [kept.get("PYTHONPATH"), str(packages.PROJECT)]))
    return kept | {"PYTHONPATH": path, "SCIPY_ARRAY_API": "1"}


def _command(package: Package, options: argparse.Namespace, junit: Path) -> list[str]:
    site = package.site()
    return [
        *child.pytest_command(site, junit),
        str(site / package.tests),
        *("-p", "conformance.consumers.plugin", f"--consumer={package.name}", "-k", options.k, "-m", "not slow"),
        # The other styles parse the test file again for each failure, which takes up to a second.
        "--tb=native",
        # A virtual environment inside the checkout would otherwise bring in this project's pytest settings.
        *("-c", os.devnull, f"--confcutdir={site}"),
        # Even one worker is a process of its own, which is replaced if a test crashes it.
        *("-n", str(options.workers), "--max-worker-restart=50"),
        # This watchdog needs no interpreter lock, so it also ends a test that hangs in compiled code.
        *("-o", f"faulthandler_timeout={options.timeout}", "-o", "faulthandler_exit_on_timeout=true"),
    ]


def _run(package: Package, options: argparse.Namespace, scratch: Path) -> tuple[list[Result], bool]:
    """The results of one package, and whether its suite ran to the end."""
    folder = (options.logs or scratch).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    junit, log = folder / f"{package.name}.xml", folder / f"{package.name}.log"
    junit.unlink(missing_ok=True)
    start = time.monotonic()
    with log.open("w") as output:
        command = _command(package, options, junit)
        status = subprocess.run(command, cwd=scratch, env=_environment(), stdout=output, stderr=output).returncode
    found = report.read(junit, package.name, report.causes(report.FAILURES)) if junit.is_file() else []
    print(f"{package.name}: {len(found)} tests in {time.monotonic() - start:.0f} s", flush=True)
    none_chosen = bool(options.k) and status == pytest.ExitCode.NO_TESTS_COLLECTED
    # pytest also says that tests failed when it gives up on a worker that crashes again and again.
    text = log.read_text(errors="replace")
    finished = none_chosen or (bool(found) and status in child.FINISHED and "maximum crashed workers" not in text)
    if not finished:
        print(f"{text[-2000:]}\n{package.name} did not run to its end: exit status {status}.", file=sys.stderr)
    return found, finished


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = _options(arguments)
    chosen = list(packages.QUICK) if options.quick else [PACKAGES[name] for name in options.packages or PACKAGES]
    try:
        versions = packages.versions(chosen)
    except packages.VersionError as error:
        print(f"Cannot run the consumers' suites: {error}", file=sys.stderr)
        return 2
    with tempfile.TemporaryDirectory() as scratch:
        runs = [_run(package, options, Path(scratch)) for package in chosen]
    results = [result for found, _ in runs for result in found]
    print(f"\n{', '.join(map(' '.join, versions.items()))} on mlxidx\n{report.summary(results)}")
    if not results or not all(finished for _, finished in runs):
        return 2
    whole = [package.name for package in chosen if package in PACKAGES.values() and not options.k]
    stale = report.stale(report.causes(report.FAILURES), results, whole)
    for name in stale:
        print(f"STALE {name}: it does not fail as {report.FAILURES.name} foretells", file=sys.stderr)
    if set(whole) == set(PACKAGES) and (rate := report.pass_rate(results)) < report.REQUIRED_RATE:
        print(f"The pass rate is {rate:.2%}; a full run needs {report.REQUIRED_RATE:.1%}.", file=sys.stderr)
        return 1
    return 1 if stale or faults(results) else 0


if __name__ == "__main__":
    sys.exit(main())
