"""Show where each consumer call would work on a Mac: `PYTHONPATH=tests python -m benchmarks.placement`.

It needs MLX's CPU build, which the tests' stand-in makes look like Metal. A place counts if an array of at least
as many elements as the table has rows is made there, or for NumPy is handed to it.
"""

import os
import sys
from collections import Counter

from metal_host import simulation

os.environ.update(SCIPY_ARRAY_API="1", MLXIDX_KERNELS="0")
simulation.install()

import mlx.core as mx  # noqa: E402

import mlxidx as xp  # noqa: E402
from benchmarks.consumer_calls import CALLS, Call, draw_inputs  # noqa: E402
from mlxidx._base.convert import to_numpy  # noqa: E402
from mlxidx._indexing.compaction import positions  # noqa: E402

ROWS = 1000


def largest_arrays(call: Call, inputs: dict) -> Counter:
    """The size of the largest array seen in each place."""
    largest = Counter()

    def watch(frame, event, result):
        if event != "return":
            return
        names = frame.f_locals
        if frame.f_code is to_numpy.__code__ and frame.f_back.f_code is not positions.__code__:  # A GPU has a kernel.
            largest["NumPy"] = max(largest["NumPy"], names["x"].size)
        elif frame.f_code is mx.add.__code__ and result is not None:  # The guard that every operation shares.
            place = "GPU" if simulation.on_gpu and names["stream"] is None else "CPU stream"
            results = result if isinstance(result, (tuple, list)) else [result]
            largest[place] = max(largest[place], 0, *(x.size for x in results if isinstance(x, mx.array)))

    sys.setprofile(watch)
    try:
        call(inputs, xp)
    finally:
        sys.setprofile(None)
    return largest


def main() -> None:
    inputs = {name: xp.asarray(values) for name, values in draw_inputs(ROWS, "float32").items()}
    groups: dict[str, list[str]] = {}
    for call in CALLS:
        if call.is_supported:
            sizes = largest_arrays(call, inputs)
            places = [place for place in ("GPU", "CPU stream", "NumPy") if sizes[place] >= ROWS]
            groups.setdefault(" and ".join(places) or "Small arrays only", []).append(call.name)
    for places, names in sorted(groups.items()):
        print(f"{places}: {', '.join(names)}\n")


if __name__ == "__main__":
    main()
