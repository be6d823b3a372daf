"""Check mlxidx's indexing against NumPy, time it beside its peers, and write a table, the figures and charts."""

import argparse
import json
import os
import platform
import re
import shlex
import sys
from pathlib import Path

import mlx.core as mx
from tqdm import tqdm

from benchmarks.indexing import report, timing
from benchmarks.indexing.libraries import Checked, FirstUse, Library, Mlx, Mlxidx, NumPy
from benchmarks.indexing.peers import PEERS
from benchmarks.indexing.workloads import SETS

PROGRAM = "python -m benchmarks.indexing"


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(PROGRAM, description=__doc__)
    add = parser.add_argument
    add("--set", nargs="+", action="extend", choices=SETS, help="the sets to run (default: standard)")
    add("--seed", type=int, default=0, help="draws all values, and the seeded set's workloads (default: 0)")
    add("--rows", type=re.compile, default="", metavar="REGEX", help="run only the rows whose name has a match")
    add("--peers", nargs="*", choices=[*PEERS, "none"], help="the peers to time (default: all that are installed)")
    add("--no-check", dest="check", action="store_false", help="do not compare results with NumPy's")
    add("--scale", type=float, default=1, help="multiplies every size; at 1, `diag` queues 16 GiB of results")
    add("--budget", type=float, default=0.1, metavar="SECONDS", help="time to sample each cell for (default: 0.1)")
    add("--out", type=Path, default=Path("build/benchmarks"), help="the output folder (default: build/benchmarks)")
    add("--chart", choices=["svg", "png", "none"], default="svg", help="the charts' format (default: svg)")
    add("--redraw", type=Path, metavar="JSON", help="write the table and charts of an earlier run; time nothing")
    options = parser.parse_args(argv)
    if options.scale <= 0 or options.seed < 0:
        parser.error(f"--scale must be above 0 and --seed at least 0, not {options.scale:g} and {options.seed}")
    if options.redraw and not options.redraw.is_file():
        parser.error(f"--redraw needs the results.json of an earlier run; {options.redraw} is not a file")
    options.sets = {name: SETS[name](options.seed) for name in options.set or ["standard"]}
    if not any(options.rows.search(row.name) for chosen in options.sets.values() for row in chosen.rows):
        parser.error(f"no row of {', '.join(options.sets)} matches {options.rows.pattern!r}")
    return options


def installed_peers(options: argparse.Namespace) -> list[Library]:
    needed = {rival for chosen in options.sets.values() for rival in chosen.rivals}
    peers = []
    for name, peer in PEERS.items():
        if peer.name in needed and (options.peers is None or name in options.peers):
            try:
                peers.append(peer())
            except (ImportError, OSError, RuntimeError) as error:
                print(f"Leaving out {peer.name}: {error}", file=sys.stderr)
    return peers


def hardware() -> str:
    host = f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPU cores"
    return f"{mx.device_info()['device_name']}, {host}" if mx.default_device().type == mx.gpu else host


def benchmark(options: argparse.Namespace, command: str) -> dict:
    rivals = [Mlx(), NumPy(), *installed_peers(options)]
    run = {
        "command": command,
        "hardware": hardware(),
        "versions": [f"Python {platform.python_version()}", *(f"{r.name} {r.version} ({r.device})" for r in rivals)],
        "scale": options.scale,
        "check": options.check,
        "sets": {},
    }
    for name, chosen in options.sets.items():
        rows = [row for row in chosen.rows if options.rows.search(row.name)]
        if not rows:
            continue
        libraries = [Mlxidx(), Checked(), FirstUse(), *(rival for rival in rivals if rival.name in chosen.rivals)]
        queued = f"{chosen.queue} calls are queued before one wait, unless one takes over {timing.SLOW * 1e3:g} ms."
        result = run["sets"][name] = {
            "note": f"{chosen.note} {queued if chosen.queue > 1 else 'Each call is waited for.'}",
            "columns": [library.name for library in libraries],
            "rows": [],
        }
        cases = timing.prepare(rows, options.seed, options.scale, options.check)
        with mx.stream(mx.cpu if chosen.on_cpu else mx.default_device()):
            for case in tqdm(cases, name, len(rows), unit="row", mininterval=0.1 if sys.stderr.isatty() else 5):
                cells = timing.measure(case, libraries, chosen.queue, options.budget)
                result["rows"].append({"name": case.row.name, "summarised": case.row.summarised, "cells": cells})
                # After every row, so that a run that is cut short can still be redrawn.
                (options.out / "results.json").write_text(json.dumps(run, indent=1) + "\n")
    return run


def main(argv: list[str]) -> int:
    """Return 1 if mlxidx failed or was wrong on any row."""
    options = parse(argv)
    options.out.mkdir(parents=True, exist_ok=True)
    command = f"{PROGRAM} {shlex.join(argv)}".strip()
    run = json.loads(options.redraw.read_text()) if options.redraw else benchmark(options, command)
    text = report.markdown(run)
    print(text)
    (options.out / "results.md").write_text(text)
    if options.chart != "none":
        from benchmarks.indexing import chart  # Only charts need matplotlib.

        for name in run["sets"]:
            chart.draw(run, name, options.out / f"{name}.{options.chart}")
    rows = [row for result in run["sets"].values() for row in result["rows"]]
    return int(any("error" in row["cells"].get(column, {}) for row in rows for column in report.OURS))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
