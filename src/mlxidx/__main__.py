"""Check every kernel against NumPy, time a few calls beside plain MLX, and print a report for a bug report."""

import argparse
import os
import platform
import sys
from collections.abc import Sequence
from importlib.metadata import version
from time import perf_counter

import mlx.core as mx
import numpy as np

import mlxidx as xp
from mlxidx._diagnostics import checks, timings
from mlxidx._kernels import launch
from mlxidx._mlx.streams import backend


def _describe_machine() -> None:
    device = mx.device_info()
    facts = [key for key in ("device_name", "architecture", "memory_size", "total_memory") if key in device]
    settings = [f"{name}={value}" for name, value in sorted(os.environ.items()) if name.startswith(("MLX_", "MLXIDX_"))]
    print(f"mlxidx {xp.__version__}, MLX {version('mlx')}, NumPy {np.__version__}, Python {platform.python_version()}")
    print(f"system: {platform.platform()}")
    print(f"device: {', '.join(f'{key}={device[key]}' for key in facts)}")
    print(f"back end: {backend()}, with {'our kernels' if launch.enabled() else 'MLX operations in place of kernels'}")
    print(f"settings: {' '.join(settings) or 'none'}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Print the report, and return 1 if anything in it is wrong."""
    parser = argparse.ArgumentParser("python -m mlxidx", description=__doc__)
    parser.add_argument("--checks-only", action="store_true", help="leave out the timings")
    options, start = parser.parse_args(arguments), perf_counter()
    _describe_machine()
    print()
    failures = checks.report()
    if not options.checks_only:
        print()
        # MLX's own sorts and scatters on a CPU would take too long at the size that fills a GPU.
        failures += timings.report(2**20 if backend() == "cpu" else 2**22)
    print(f"\n{f'{failures} FAILED' if failures else 'All passed'} in {perf_counter() - start:.0f} s.")
    if failures and launch.enabled():
        print("MLXIDX_KERNELS=0 replaces our kernels with MLX operations. Please report a run with it too.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
