"""Time mlxidx beside MLX in one run, on MLX's default device: `python benchmarks/calls.py`.

The first table is the cost of building a call on a small array. The second is the time to evaluate each
elementwise function and reduction on a large one. Ratios beyond the goal are marked with a star.
"""

import argparse
import inspect
import platform
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import mlx.core as mx
import numpy as np

import mlxidx as xp

BUILD_GOAL = 3.0
RUN_GOAL = 1.2
CALLS = 200

# On the arrays of `small_arrays`.
STATEMENTS = [
    *("a + b", "xp.exp(a)", "a * 2.5", "2.5 * a", "a < b", "-a", "xp.add(a, b)", "xp.where(mask, a, b)"),
    *("a[1:3]", "x[3]", "x[3, 4]", "t[:, :9]", "t[..., None]"),
    *("x[i]", "t[1, i]", "x[i, i]", "x[:, i]", "xp.take(x, i, axis=0)"),
    *("x.at[i].add(v)", "x.at[i].maximum(v)", "x.at[i, i].add(1.0)", "x[i] = v", "x[3] = 1.0", "t[1, i] = v"),
    *("x.sum(1)", "x.mean()", "xp.max(x, axis=0)", "x.argmax(1)"),
    *("x.reshape(8, -1).T", "x.T", "xp.expand_dims(x, axis=0)", "xp.concat([x, x])", "x.astype(xp.float16)"),
    *("x @ x.T", "x @ x", "t @ x"),
    *("gradient_of_gather(x)", "gradient_of_add(v)", "gradient_of_product(x)"),
]
# Each under its own name, which leaves out the aliases.
ELEMENTWISE = sorted(
    {"clip", "round"} | {f.__name__ for f in vars(xp).values() if ".elementwise." in getattr(f, "__module__", "")}
)
REDUCTIONS = ["sum", "prod", "mean", "var", "std", "max", "min", "argmax", "argmin", "all", "any"]
SCANS = ["cumulative_sum", "cumulative_prod"]

# MLX's function, where its name is not the standard's. MLX has nothing for copysign, hypot, nextafter and signbit.
MLX_NAMES = {
    **{name: f"arc{name[1:]}" for name in ("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh")},
    "pow": "power",
    "cumulative_sum": "cumsum",
    "cumulative_prod": "cumprod",
}

Sampler = Callable[[], float]
Row = tuple[str, float, float]


def fastest(ours: Sampler, theirs: Sampler, rounds: int) -> tuple[float, float]:
    """The least time of each. They take turns, so that other load on the machine falls on both."""
    samples = [(ours(), theirs()) for _ in range(rounds + 1)][1:]  # The first round compiles.
    return min(pair[0] for pair in samples), min(pair[1] for pair in samples)


def small_arrays(namespace) -> dict:
    a, b, x, t, v = map(namespace.ones, [8, 8, (16, 16), (4, 16, 16), (4, 16)])
    i, mask = namespace.asarray([3, 0, 7, 3]), a > 0
    mx.eval(a, b, x, t, v, i, mask)
    return {
        **{"xp": namespace, "a": a, "b": b, "x": x, "t": t, "v": v, "i": i, "mask": mask},
        "gradient_of_gather": namespace.grad(lambda x: x[i].sum()),
        "gradient_of_add": namespace.grad(lambda v: x.at[i].add(v).sum()),
        "gradient_of_product": namespace.grad(lambda x: (x @ x.T).sum()),
    }


def microseconds_to_build(statement: str, namespace) -> float:
    return timeit.timeit(statement, globals=small_arrays(namespace), number=CALLS) / CALLS * 1e6


def milliseconds_to_run(call: Callable[[], mx.array], queue: int) -> float:
    start = time.perf_counter()
    mx.eval([call() for _ in range(queue)])
    return (time.perf_counter() - start) / queue * 1e3


def build_rows(rounds: int) -> Iterator[Row]:
    for statement in STATEMENTS:
        samplers = [partial(microseconds_to_build, statement, namespace) for namespace in (xp, mx)]
        yield f"`{statement}`", *fastest(*samplers, 10 * rounds)


def cases(size: int, dtype: mx.Dtype) -> Iterator[tuple[str, str, list[xp.Array], dict]]:
    """A label, a function's name, and its operands and options."""
    draw = np.random.default_rng(0).uniform
    a, b = (xp.asarray(draw(0.1, 0.9, size), dtype=dtype) for _ in range(2))
    for name in ELEMENTWISE:
        if name == "clip":
            yield name, name, [a, 0.3, 0.7], {}
        elif not name.startswith(("bitwise", "logical")):
            count = sum(p.default is p.empty for p in inspect.signature(getattr(xp, name)).parameters.values())
            yield name, name, [a + 1 if name == "acosh" else a, b][:count], {}
    # Products of numbers near 1 stay clear of the subnormals, which are slow on some processors.
    near_one = 1 + (a - 0.5) / 1024
    for name in REDUCTIONS + SCANS:
        yield name, name, [near_one], {}
        for axis in 0, 1:
            yield (
                f"{name}, axis {axis}",
                name,
                [xp.reshape(near_one[: size // 1000 * 1000], (-1, 1000))],
                {"axis": axis},
            )


def run_rows(size: int, dtype: mx.Dtype, rounds: int, only: list[str]) -> Iterator[Row]:
    # A GPU finishes one call in less time than the wait for it takes, so several are queued.
    queue = 1 if mx.default_device().type == mx.cpu else 20
    for label, name, operands, options in cases(size, dtype):
        theirs = getattr(mx, MLX_NAMES.get(name, name), None)
        if theirs is None or (only and name not in only):
            continue
        mx.eval(operands)
        calls = [partial(function, *operands, **options) for function in (getattr(xp, name), theirs)]
        yield label, *fastest(*(partial(milliseconds_to_run, call, queue) for call in calls), rounds)


def show(title: str, unit: str, goal: float, rows: Iterator[Row]) -> None:
    print(f"\n| {title} | mlxidx, {unit} | MLX, {unit} | Ratio (goal {goal}) |\n|---|--:|--:|--:|")
    ratios = {}
    for label, ours, theirs in rows:
        ratio = ratios[label] = ours / theirs
        print(f"| {label} | {ours:.3f} | {theirs:.3f} | {ratio:.2f}{' *' if ratio > goal else ''} |", flush=True)
    if ratios:
        worst = max(ratios, key=ratios.get)
        print(f"\nMedian ratio {statistics.median(ratios.values()):.2f}, worst {ratios[worst]:.2f} ({worst}).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="time only these functions in the second table")
    parser.add_argument("--build-only", action="store_true", help="leave out the second table")
    parser.add_argument("--size", type=int, default=10_000_000)
    parser.add_argument("--dtype", choices=["float16", "bfloat16", "float32", "float64"], default="float32")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if options.dtype == "float64":
        mx.set_default_device(mx.cpu)
    processor = mx.device_info().get("device_name", platform.machine())
    print(f"MLX {mx.__version__} on {processor}, Python {platform.python_version()}")
    show("Building a call", "us", BUILD_GOAL, build_rows(options.rounds))
    if options.build_only:
        return
    rows = run_rows(options.size, getattr(mx, options.dtype), options.rounds, options.names)
    show(f"{options.size:,} of {options.dtype}", "ms", RUN_GOAL, rows)


if __name__ == "__main__":
    main()
