"""A chart of each peer's time as a multiple of mlxidx's, with a panel for each size and mode."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from benchmarks.indexing.chart import STYLES
from benchmarks.programs.report import ratio


def draw(run: dict, path: Path) -> None:
    names = list(dict.fromkeys(row["program"] for row in run["rows"]))
    panels = list(dict.fromkeys((row["size"], row["mode"]) for row in run["rows"]))
    figure = Figure(figsize=(4 + 2 * len(panels), 2 + 0.3 * len(names)), layout="constrained")
    grid = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, panel in zip(grid, panels, strict=True):
        rows = [row for row in run["rows"] if (row["size"], row["mode"]) == panel]
        axes.axvline(1, color="black", linewidth=1, label="mlxidx")
        for peer in run["peers"]:
            timed = {names.index(row["program"]): 1 / value for row in rows if (value := ratio(row, peer))}
            colour, marker = STYLES[peer]
            axes.scatter(list(timed.values()), list(timed), c=colour, marker=marker, label=peer, alpha=0.85, zorder=3)
        axes.set_title(", ".join(panel), fontsize=10)
        axes.grid(color="#dddddd", linewidth=0.6)
    first = grid[0]
    first.set_xscale("log")
    low, high = first.get_xlim()
    first.set(xlim=(min(low, 0.09), max(high, 11)), ylim=(len(names) - 0.5, -0.5))
    first.set_yticks(range(len(names)), names)
    first.xaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}x"), minor_formatter=NullFormatter())
    for axes in grid:
        axes.axvspan(first.get_xlim()[0], 1, color="#f6e8e4", zorder=0)
    scaled = "" if run["scale"] == 1 else f", large sizes x{run['scale']:g}"
    title = f"Whole programs: time over mlxidx's. Right of the line, mlxidx is faster.\n{run['hardware']}{scaled}"
    figure.suptitle(title, fontsize=11)
    figure.legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)
