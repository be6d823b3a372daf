"""Run array-api-tests, the standard's own suite, and print a table by chapter.

The suite comes from the checkout in ARRAY_API_TESTS_DIR, or else ~/.cache/mlxidx/array-api-tests.
Exit status: 0 if no test fails, 1 if one does, 2 if the suite cannot run to its end.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from conformance import checkout, child, results


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance.standard", description=__doc__)
    parser.add_argument("tests", nargs="*", help="files or tests, such as test_fft.py::test_rfft (default: all)")
    parser.add_argument("-k", metavar="EXPRESSION", default="", help="select tests by name, as pytest does")
    parser.add_argument("--namespace", default="mlxidx", help="the module to test (default: mlxidx)")
    parser.add_argument("--examples", type=int, default=100, help="examples for each test (default: 100)")
    parser.add_argument("--seed", type=int, default=random.randrange(2**32), help="(default: random, and printed)")
    parser.add_argument("--workers", type=int, default=1, help="processes to test in (default: 1)")
    return parser.parse_args(arguments)


def _environment(namespace: str, scratch: Path) -> dict[str, str]:
    # The suite's own variables can drop dtypes or choose an older standard.
    return child.environment("ARRAY_API_TESTS_") | {
        "ARRAY_API_TESTS_MODULE": namespace,
        "PYTHONDONTWRITEBYTECODE": "1",
        # The suite asks `git describe --dirty` for its version, which rewrites the index.
        "GIT_INDEX_FILE": str(scratch / "index"),
        # Hypothesis then does not fail a test because a busy machine draws its examples slowly.
        "CI": "true",
    }


def _command(options: argparse.Namespace, root: Path, junit: Path) -> list[str]:
    return [
        *child.pytest_command(root, junit),
        *(str(root / "array_api_tests" / test) for test in options.tests or [""]),
        *("-k", options.k),
        *(["-n", str(options.workers)] if options.workers > 1 else []),
        f"--max-examples={options.examples}",
        f"--hypothesis-seed={options.seed}",
        "--disable-deadline",
        # Otherwise the suite would obey a skips.txt or xfails.txt that was left in the checkout.
        f"--skips-file={os.devnull}",
        f"--xfails-file={os.devnull}",
    ]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = _options(arguments)
    try:
        root = checkout.verified()
    except checkout.CheckoutError as error:
        print(f"Cannot run array-api-tests: {error}", file=sys.stderr)
        return 2
    title = (
        f"array-api-tests {checkout.SUITE_COMMIT[:7]} on {options.namespace}: "
        f"{options.examples} examples, seed {options.seed}"
    )
    print(title, flush=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        junit = scratch / "results.xml"
        run = subprocess.run(_command(options, root, junit), cwd=scratch, env=_environment(options.namespace, scratch))
        found = results.read(junit) if junit.is_file() else []
    if found:
        print(f"\n{title}\n{results.summary(found)}")
    if not found or run.returncode not in child.FINISHED:
        print(f"The suite did not run to its end: pytest's exit status was {run.returncode}.", file=sys.stderr)
        return 2
    return 1 if results.faults(found) else 0


if __name__ == "__main__":
    sys.exit(main())
