"""Time whole programs on mlxidx and its peers, compare the results, and write a table, the figures and a chart."""

import argparse
import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mlx.core as mx

from benchmarks.indexing.__main__ import hardware
from benchmarks.programs import report
from benchmarks.programs.libraries import PEERS, Mlx, Mlxidx
from benchmarks.programs.measure import Comparison
from benchmarks.programs.suite import PROGRAMS

COMMAND = "python -m benchmarks.programs"
SIZES, MODES = ["small", "large"], ["eager", "compiled"]
CPU_SCALE = 0.01


def parse(argv: list[str]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:17}{program.build.__doc__}" for name, program in PROGRAMS.items())
    parser = argparse.ArgumentParser(
        COMMAND, description=__doc__, epilog=f"programs:\n{listing}", formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    scale = 1 if mx.default_device().type == mx.gpu else CPU_SCALE
    workers = min(os.cpu_count(), 16) if mx.cuda.is_available() else 0
    add("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS), metavar="NAME", help="default: all")
    add("--sizes", nargs="+", choices=SIZES, default=SIZES, help="default: both")
    add("--modes", nargs="+", choices=MODES, default=MODES, help="default: both")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="default: all that are installed")
    add("--torch-compile", action="store_true", help="compile PyTorch in the compiled rows; takes minutes")
    add("--scale", type=float, default=scale, help=f"multiplies the large sizes (default: 1, or {CPU_SCALE} on a CPU)")
    add("--seed", type=int, default=0, help="draws all inputs (default: 0)")
    add("--budget", type=float, default=0.05, metavar="SECONDS", help="time to sample each cell for (default: 0.05)")
    add("--warm-up", type=int, default=workers, metavar="N", help="processes that first fill MLX's kernel cache")
    add("--out", type=Path, default=Path("build/programs"), help="the output folder (default: build/programs)")
    add("--chart", choices=["svg", "png", "none"], default="svg", help="the chart's format (default: svg)")
    add("--redraw", type=Path, metavar="JSON", help="write the table and chart of an earlier run; time nothing")
    options = parser.parse_args(argv)
    if options.scale <= 0 or options.seed < 0:
        parser.error(f"--scale must be above 0 and --seed at least 0, not {options.scale:g} and {options.seed}")
    if options.redraw and not options.redraw.is_file():
        parser.error(f"--redraw needs the results.json of an earlier run; {options.redraw} is not a file")
    return options


def warm_up(options: argparse.Namespace) -> None:
    """Run the programs side by side, untimed. MLX compiles its CUDA kernels one by one, and keeps them on disk."""

    def run(name: str) -> None:
        chosen = ["--programs", name, "--sizes", "small", "--modes", *options.modes, "--peers", "mlx"]
        with tempfile.TemporaryDirectory() as out:
            quiet = ["--warm-up", "0", "--budget", "0", "--chart", "none", "--out", out]
            # A failure shows again in the timed run, which reports it.
            subprocess.run([sys.executable, "-m", __package__, *chosen, *quiet], capture_output=True)

    with ThreadPoolExecutor(options.warm_up) as pool:
        list(pool.map(run, options.programs))


def installed_peers(names: list[str]) -> list:
    peers = []
    for name in dict.fromkeys(names):
        try:
            peers.append(PEERS[name](compiled=False))
        except (ImportError, OSError) as error:
            print(f"Leaving out {PEERS[name].name}: {error}", file=sys.stderr)
    return peers


def benchmark(options: argparse.Namespace, command: str) -> dict:
    peers = installed_peers(options.peers)
    run = {
        "command": command,
        "hardware": hardware(),
        "versions": [f"Python {platform.python_version()}", *(f"{p.name} {p.version} ({p.device})" for p in peers)],
        "scale": options.scale,
        "peers": [peer.name for peer in peers],
        "torch_compile": options.torch_compile,
        "rows": [],
    }
    print(report.opening(run), flush=True)
    for name in options.programs:
        for size in options.sizes:
            counts = PROGRAMS[name].counts(size, options.scale)
            comparison = Comparison(PROGRAMS[name], counts, options.seed, options.budget)
            for mode in options.modes:
                cells = {}
                for adapter in [*map(type, peers), Mlxidx]:
                    compiled = mode == "compiled" and (options.torch_compile or issubclass(adapter, Mlx))
                    cells[adapter.name] = comparison.cell(adapter, compiled, is_peer=adapter is not Mlxidx)
                run["rows"].append({"program": name, "size": size, "mode": mode, "counts": counts, "cells": cells})
                print(report.line(run, run["rows"][-1]), flush=True)
                # After every row, so that a run that is cut short can still be redrawn.
                (options.out / "results.json").write_text(json.dumps(run, indent=1) + "\n")
    print(report.closing(run), flush=True)
    return run


def main(argv: list[str]) -> int:
    """Return 1 if mlxidx failed on any row, or any two libraries disagreed."""
    options = parse(argv)
    options.out.mkdir(parents=True, exist_ok=True)
    if options.redraw:
        run = json.loads(options.redraw.read_text())
        print(report.markdown(run))
    else:
        if options.warm_up > 0:
            warm_up(options)
        run = benchmark(options, f"{COMMAND} {shlex.join(argv)}".strip())
    (options.out / "results.md").write_text(report.markdown(run) + "\n")
    if options.chart != "none":
        from benchmarks.programs import chart  # Only the chart needs matplotlib.

        chart.draw(run, options.out / f"programs.{options.chart}")
    cells = [(column, cell) for row in run["rows"] for column, cell in row["cells"].items()]
    return int(any(cell.get("wrong") or (column == "mlxidx" and "error" in cell) for column, cell in cells))


if __name__ == "__main__":
    os.environ["MLX_ENABLE_TF32"] = "0"
    sys.exit(main(sys.argv[1:]))
