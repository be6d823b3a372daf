"""Check mlxidx's sorts, selections and sums by segment against NumPy, time them, and compare with their targets."""

import argparse
import json
import os
import re
import sys
from pathlib import Path

import mlx.core as mx
from tqdm import tqdm

from benchmarks.indexing import report, timing
from benchmarks.indexing.__main__ import hardware
from benchmarks.ordering import network
from benchmarks.ordering.libraries import PEERS, Mlx, Mlxidx, NumPy
from benchmarks.ordering.workloads import AS_INT64, BEST_PEER, SETS

NAMES = [*SETS, "network"]


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.ordering", description=__doc__)
    add = parser.add_argument
    usual = [name for name in NAMES if (name == "cpu") == (mx.default_device().type == mx.cpu)]
    add("--set", nargs="+", choices=NAMES, default=usual, help=f"the sets to run (default here: {' '.join(usual)})")
    add("--seed", type=int, default=0, help="draws all values and the odd sizes (default: 0)")
    add("--rows", type=re.compile, default="", metavar="REGEX", help="run only the rows whose name has a match")
    add("--no-peers", dest="peers", action="store_false", help="leave out PyTorch and CuPy")
    add("--scale", type=float, default=1, help="multiplies every size")
    add("--budget", type=float, default=0.05, metavar="SECONDS", help="time to sample each cell for (default: 0.05)")
    add("--out", type=Path, default=Path("build/ordering"), help="the output folder (default: build/ordering)")
    options = parser.parse_args(argv)
    if options.scale <= 0 or options.seed < 0:
        parser.error(f"--scale must be above 0 and --seed at least 0, not {options.scale:g} and {options.seed}")
    return options


def libraries_for(rivals: tuple[str, ...], with_peers: bool) -> list:
    found = [Mlxidx(), *(kind() for kind in (Mlx, NumPy) if kind.name in rivals)]
    for name in rivals if with_peers else ():
        try:
            found += [PEERS[name]()] if name in PEERS else []
        except (ImportError, OSError, RuntimeError) as error:
            print(f"Leaving out {name}: {error}", file=sys.stderr)
    return found


def verdicts(rows: list[dict]) -> str:
    lines, named = [], {row["name"]: row for row in rows}
    for row in rows:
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


def measure(name: str, options: argparse.Namespace) -> dict:
    chosen, rows = SETS[name](options.seed), []
    wanted = [row for row in chosen.rows if options.rows.search(row.name)]
    libraries = libraries_for(chosen.rivals, options.peers)
    cases = timing.prepare(wanted, options.seed, options.scale, True, NumPy())
    with mx.stream(mx.cpu if chosen.on_cpu else mx.default_device()):
        for case in tqdm(cases, name, len(wanted), unit="row", mininterval=0.1 if sys.stderr.isatty() else 5):
            cells = timing.measure(case, libraries, chosen.queue, options.budget)
            rows.append({"name": case.row.name, "targets": case.row.targets, "cells": cells})
    note = f"{chosen.note} Calls queued before a wait: {chosen.queue}."
    return {"note": note, "columns": [library.name for library in libraries], "rows": rows}


def main(argv: list[str]) -> int:
    """Return 1 if mlxidx failed or was wrong on any row."""
    options, results = parse(argv), {}
    options.out.mkdir(parents=True, exist_ok=True)
    blocks = ["# Ordering benchmark", f"{hardware()}. Median milliseconds of wall time, at scale {options.scale:g}."]
    for name in options.set:
        result = results[name] = network.measure(options) if name == "network" else measure(name, options)
        blocks += [
            f"## {name}",
            result["note"],
            report.times(result),
            verdicts(result["rows"]),
            report.failures(result),
        ]
        # After every set, so that a run that is cut short leaves its figures.
        (options.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
        (options.out / "results.md").write_text(text := "\n\n".join(filter(None, blocks)) + "\n")
    print(text)
    return int(any("error" in row["cells"]["mlxidx"] for result in results.values() for row in result["rows"]))


if __name__ == "__main__":
    os.environ["MLX_ENABLE_TF32"] = "0"
    sys.exit(main(sys.argv[1:]))
