"""A chart of one set: for each row, every library's time as a multiple of mlxidx's."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from benchmarks.indexing.report import time_of

# Okabe and Ito's colours, and a shape each, so that the chart reads without colour too.
STYLES = {
    "checked": ("#000000", "|"),
    "first use": ("#000000", "x"),
    "MLX": ("#999999", "s"),
    "PyTorch": ("#D55E00", "o"),
    "CuPy": ("#009E73", "^"),
    "JAX": ("#0072B2", "D"),
    "NumPy": ("#0072B2", "o"),
}


def draw(run: dict, name: str, path: Path) -> None:
    result = run["sets"][name]
    rows = [row for row in result["rows"] if time_of(row, "mlxidx")]
    if not rows:
        return
    figure = Figure(figsize=(10, 1.6 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="black", linewidth=1, label="mlxidx")
    for rank, column in enumerate(result["columns"][1:]):
        points = [
            (time / time_of(row, "mlxidx"), place)
            for place, row in enumerate(rows)
            if (time := row["cells"].get(column, {}).get("ms"))
        ]
        if points:
            colour, marker = STYLES[column]
            label = f"mlxidx, {column}" if column in ("checked", "first use") else column
            axes.scatter(*zip(*points, strict=True), c=colour, marker=marker, label=label, alpha=0.85, zorder=3 + rank)
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.set(xlim=(min(low, 0.45), max(high, 2.2)), ylim=(len(rows) - 0.5, -0.5))
    axes.axvspan(axes.get_xlim()[0], 1, color="#f6e8e4", zorder=0)
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5), numticks=20),
        major_formatter=FuncFormatter(lambda ratio, _: f"{ratio:g}x"),
        minor_formatter=NullFormatter(),
    )
    axes.set_xlabel("Time over mlxidx's. Right of the line, mlxidx is faster.")
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    times = axes.secondary_yaxis("right")
    times.set_yticks(range(len(rows)), [f"{time_of(row, 'mlxidx'):.3f} ms" for row in rows])
    times.set_ylabel("mlxidx's time")
    axes.grid(color="#dddddd", linewidth=0.6)
    scaled = "" if run["scale"] == 1 else f", sizes x{run['scale']:g}"
    axes.set_title(f"The {name} set{scaled}\n{run['hardware']}", fontsize=11)
    figure.legend(loc="outside lower center", ncols=len(result["columns"]), frameon=False)
    figure.savefig(path, dpi=130)
