"""The Markdown report of a run's figures, in parts that can be printed while it goes on."""

import statistics

from benchmarks.indexing.report import shown, table

METHOD = (
    "Times are the median wall time of a whole run in milliseconds, in default modes and without TF32. Ratios are "
    "mlxidx's time over the peer's, so less is better. Results were compared with the first peer's."
)


def label(row: dict) -> str:
    return f"{row['program']}, {row['size']}, {row['mode']}"


def ratio(row: dict, peer: str) -> float | None:
    ours, theirs = (row["cells"][column].get("ms") for column in ("mlxidx", peer))
    return ours / theirs if ours and theirs else None


def opening(run: dict) -> str:
    blocks = ["# Whole programs", f"`{run['command']}`", f"{run['hardware']}. {', '.join(run['versions'])}.", METHOD]
    if "PyTorch" in run["peers"] and not run["torch_compile"]:
        blocks.append("PyTorch is eager in every row.")
    if run["scale"] != 1:
        blocks.append(f"**The large sizes are scaled by {run['scale']:g}.**")
    header = ["Program", "mlxidx", *run["peers"], *(f"Over {peer}" for peer in run["peers"])]
    return "\n\n".join([*blocks, table(header, [])])


def line(run: dict, row: dict) -> str:
    times = [shown(row["cells"][column]) for column in ("mlxidx", *run["peers"])]
    ratios = [f"{value:.2f}" if (value := ratio(row, peer)) else "" for peer in run["peers"]]
    return f"| {' | '.join([label(row), *times, *ratios])} |"


def summary(run: dict) -> str:
    groups = {"all": run["rows"]}
    for key in ("size", "mode"):
        if len(values := dict.fromkeys(row[key] for row in run["rows"])) > 1:
            groups |= {value: [row for row in run["rows"] if row[key] == value] for value in values}
    lines = []
    for peer in run["peers"]:
        for group, rows in groups.items():
            if ratios := {label(row): value for row in rows if (value := ratio(row, peer))}:
                worst = max(ratios, key=ratios.get)
                means = (f"{mean(ratios.values()):.2f}" for mean in (statistics.geometric_mean, statistics.median))
                count = f"{len(ratios)} of {len(rows)}"
                lines.append([f"{peer}, {group}", count, *means, f"{ratios[worst]:.2f} ({worst})"])
    return table(["Our time over", "Rows", "Geometric mean", "Median", "Worst"], lines)


def closing(run: dict) -> str:
    failures = [
        f"- {column} ({label(row)}): {cell['error'][:200]}"
        for row in run["rows"]
        for column, cell in row["cells"].items()
        if "error" in cell
    ]
    return "\n".join(["", summary(run), "", *failures]).rstrip()


def markdown(run: dict) -> str:
    return "\n".join([opening(run), *(line(run, row) for row in run["rows"]), closing(run)])
