"""Check mlxidx's sorts, selections and sums by segment against NumPy, time them, and compare with their targets."""

import argparse
import json
import os
import re
import sys
from pathlib import Path

import mlx.core as mx
from tqdm import tqdm

from benchmarks.indexing import report
from benchmarks.indexing.__main__ import hardware
from benchmarks.ordering import network, rows, turns
from benchmarks.ordering.workloads import AS_INT64, BEST_PEER, SETS

NAMES = ["network", *SETS]  # Those that take longest to prepare come first.


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.ordering", description=__doc__)
    add = parser.add_argument
    usual = [name for name in NAMES if (name == "cpu") == (mx.default_device().type == mx.cpu)]
    add("--set", nargs="+", choices=NAMES, default=usual, help=f"the sets to run (default here: {' '.join(usual)})")
    add("--seed", type=int, default=0, help="draws all values and the odd sizes (default: 0)")
    add("--rows", type=re.compile, default="", metavar="REGEX", help="run only the rows whose name has a match")
    add("--no-peers", dest="peers", action="store_false", help="leave out PyTorch and CuPy")
    add("--scale", type=float, default=1, help="multiplies every size")
    add("--budget", type=float, default=0.03, metavar="SECONDS", help="time to sample each cell for (default: 0.03)")
    # Every process keeps its inputs on the device, which a Mac has no room for.
    jobs = min(os.cpu_count() or 1, 16) if mx.cuda.is_available() else 1
    add("--jobs", type=int, default=jobs, help=f"processes that prepare rows side by side (default here: {jobs})")
    add("--patience", type=float, default=600, metavar="SECONDS", help="how long those may take (default: 600)")
    add("--out", type=Path, default=Path("build/ordering"), help="the output folder (default: build/ordering)")
    options = parser.parse_args(argv)
    if options.scale <= 0 or options.seed < 0:
        parser.error(f"--scale must be above 0 and --seed at least 0, not {options.scale:g} and {options.seed}")
    if options.jobs < 1:
        parser.error(f"--jobs must be at least 1, not {options.jobs}")
    return options


def verdicts(timed: list[dict]) -> str:
    lines, named = [], {row["name"]: row for row in timed}
    for row in timed:
        for rival, limit in row["targets"].items():
            if rival == AS_INT64:
                integers = named.get(row["name"].replace("f64", "i64"))
                theirs = integers and report.time_of(integers, "mlxidx")
            else:
                theirs = report.best_time(row, ["PyTorch", "CuPy"] if rival == BEST_PEER else [rival])
            if theirs and (ours := report.time_of(row, "mlxidx")):
                verdict = "met" if ours <= limit * theirs else "MISSED"
                lines.append([f"`{row['name']}`", rival, f"{ours / theirs:.2f}", f"{limit:.2f}", verdict])
    return report.table(["Workload", "Against", "Our time over theirs", "Target", ""], lines) if lines else ""


def main(argv: list[str]) -> int:
    """Return 1 if mlxidx failed or was wrong on any row."""
    options = parse(argv)
    options.out.mkdir(parents=True, exist_ok=True)
    makers = {name: network if name == "network" else rows for name in options.set}
    tasks = [task for name, maker in makers.items() for task in maker.tasks(name, options)]
    if options.jobs == 1:
        cells = turns.one_by_one(tqdm(tasks, mininterval=0.1 if sys.stderr.isatty() else 5), options.budget)
    else:
        cells = turns.side_by_side(tasks, options.budget, options.jobs, options.patience)
    results = {name: maker.result(name, options, cells) for name, maker in makers.items()}
    blocks = ["# Ordering benchmark", f"{hardware()}. Median milliseconds of wall time, at scale {options.scale:g}."]
    for name, result in results.items():
        blocks += [
            f"## {name}",
            result["note"],
            report.times(result),
            verdicts(result["rows"]),
            report.failures(result),
        ]
    (options.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    (options.out / "results.md").write_text(text := "\n\n".join(filter(None, blocks)) + "\n")
    print(text)
    return int(any("error" in row["cells"]["mlxidx"] for result in results.values() for row in result["rows"]))


if __name__ == "__main__":
    os.environ["MLX_ENABLE_TF32"] = "0"
    sys.exit(main(sys.argv[1:]))
