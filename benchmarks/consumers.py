"""Time SciPy, scikit-learn, array-api-extra and einops on mlxidx beside NumPy: `python -m benchmarks.consumers`.

mlxidx runs on MLX's default device. A time covers one call and the wait for its results, with the inputs in place.
"""

import argparse
import os
import platform
import re
import statistics
import time
from collections.abc import Sequence
from functools import partial

import mlx.core as mx
import numpy as np

import mlxidx as xp
from benchmarks.calls import fastest

os.environ["SCIPY_ARRAY_API"] = "1"

import scipy
import sklearn

from benchmarks.consumer_calls import CALLS, Call, draw_inputs


def milliseconds(call: Call, inputs: dict, namespace) -> float:
    # Loaded afresh: with CUDA, an array that the CPU has read stays in slower memory.
    loaded = {name: namespace.asarray(values) for name, values in inputs.items()}
    mx.eval(loaded)
    start = time.perf_counter()
    mx.eval(call(loaded, namespace))
    return (time.perf_counter() - start) * 1e3


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="time only the calls whose names match")
    parser.add_argument("--rows", type=int, default=2**15, help="rows of the table of 32 features")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)
    calls = [call for call in CALLS if re.search(options.pattern, call.name) and call.is_supported]
    if not calls:
        parser.error(f"no call matches {options.pattern!r}")
    inputs = draw_inputs(options.rows, options.dtype)

    processor = mx.device_info().get("device_name", platform.machine())
    print(f"MLX {mx.__version__} on {processor}, SciPy {scipy.__version__}, scikit-learn {sklearn.__version__}")
    print(f"\n| {options.rows:,} rows of {options.dtype} | mlxidx, ms | NumPy, ms | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for call in calls:
        samplers = [partial(milliseconds, call, inputs, namespace) for namespace in (xp, np)]
        ours, theirs = fastest(*samplers, options.rounds)
        ratios.append(ours / theirs)
        print(f"| {call.name} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |", flush=True)
    print(f"\nMedian ratio {statistics.median(ratios):.2f}, geometric mean {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
