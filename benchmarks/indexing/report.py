"""The Markdown report of a run's figures."""

import statistics
from itertools import pairwise

OURS = ("mlxidx", "checked", "first use")
METHOD = (
    "Times are the median wall time of a call in milliseconds, on resident inputs. `mlxidx` is "
    '`mode="clip"`, which does not wait; `checked` is the default, on indices whose range it has learnt, and is blank '
    "where there is no mode. `first use` is the default on indices that it sees for the first time, and waits for. "
    "Peak is the memory that one call adds, its output included. Values are random bits "
    "(floats below 2 in size), but floats that are summed or multiplied are such that any order gives the same result. "
    "For masks, `nonzero` and `unique`, MLX runs the usual cumsum-and-scatter workaround."
)


def time_of(row: dict, column: str) -> float | None:
    """A column's time, if it has one. Without a mode, the checked call is the only call."""
    cells = row["cells"]
    return cells.get(column, cells["mlxidx"] if column in OURS else {}).get("ms")


def best_time(row: dict, columns: list[str]) -> float | None:
    return min(filter(None, (time_of(row, column) for column in columns)), default=None)


def table(header: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] + ["---:"] * (len(header) - 1), *lines))


def shown(cell: dict | None) -> str:
    if cell is None:
        return ""
    return f"{cell['ms']:.3f}" if "ms" in cell else "WRONG" if cell.get("wrong") else "fails"


def times(result: dict) -> str:
    lines = []
    for row in result["rows"]:
        ours = [cell for column, cell in row["cells"].items() if column in OURS and "peak" in cell]
        memory = [f"{max(cell[key] for cell in ours) / 2**20:.1f}" if ours else "" for key in ("peak", "output")]
        lines.append([f"`{row['name']}`", *(shown(row["cells"].get(name)) for name in result["columns"]), *memory])
    return table(["Workload", *result["columns"], "Peak MiB", "Output MiB"], lines)


def summary(result: dict) -> str:
    rows = [row for row in result["rows"] if row["summarised"]]
    rivals = {name: [name] for name in result["columns"] if name not in OURS}
    if len(peers := [name for name in rivals if name != "MLX"]) > 1:
        rivals["best peer"] = peers
    lines = []
    for column in OURS:
        for rival, names in rivals.items():
            timed = [(row["name"], time_of(row, column), best_time(row, names)) for row in rows]
            speedups = {name: theirs / ours for name, ours, theirs in timed if ours and theirs}
            if speedups:
                worst = min(speedups, key=speedups.get)
                means = (f"{mean(speedups.values()):.2f}x" for mean in (statistics.geometric_mean, statistics.median))
                lines.append(
                    [f"{column} against {rival}", str(len(speedups)), *means, f"{1 / speedups[worst]:.2f} (`{worst}`)"]
                )
    header = ["", "Rows", "Speed-up, geometric mean", "Speed-up, median", "Worst row, our time over theirs"]
    return table(header, lines) if lines else ""


def check_cost(result: dict) -> str:
    costs = [
        (checked - plain, row["name"])
        for row in result["rows"]
        if (plain := time_of(row, "mlxidx")) and (checked := row["cells"].get("first use", {}).get("ms"))
    ]
    return "The first check costs at most {:.3f} ms (`{}`).".format(*max(costs)) if costs else ""


def growth(result: dict) -> str:
    lines = []
    for usual, large in pairwise(result["rows"]):
        before, after = usual["cells"]["mlxidx"], large["cells"]["mlxidx"]
        if large["name"] == f"{usual['name']}, x10" and before.get("peak") and after.get("peak"):
            lines.append([f"`{usual['name']}`", *(f"{after[key] / before[key]:.1f}x" for key in ("ms", "peak"))])
    return table(["At ten times the size", "Time", "Peak memory"], lines) if lines else ""


def failures(result: dict) -> str:
    return "\n".join(
        f"- {column}, `{row['name']}`: {cell['error'][:200]}"
        for row in result["rows"]
        for column, cell in row["cells"].items()
        if "error" in cell
    )


def markdown(run: dict) -> str:
    checked = "Every result was compared with NumPy's." if run["check"] else "Results were not checked."
    blocks = ["# Indexing benchmark", f"`{run['command']}`", f"{run['hardware']}. {', '.join(run['versions'])}."]
    blocks.append(f"{METHOD} {checked}")
    if run["scale"] != 1:
        blocks.append(f"**Sizes are {run['scale']:g} times those in the names.**")
    for name, result in run["sets"].items():
        blocks += [f"## {name}", result["note"]]
        blocks += [section(result) for section in (times, summary, check_cost, growth, failures)]
    return "\n\n".join(filter(None, blocks)) + "\n"
