"""Marks for tests of one of MLX's own back ends, and a way to run plain MLX where it may crash."""

import os
import platform
import subprocess
import sys

import pytest

from mlxidx._mlx.streams import GPU

# The stand-in for Metal refuses what we told it to, so it can show nothing about MLX.
_REAL_GPU = None if os.environ.get("MLXIDX_TEST_METAL") else GPU

on_a_gpu = pytest.mark.skipif(not _REAL_GPU, reason="needs a GPU")
on_cuda = pytest.mark.skipif(_REAL_GPU != "cuda", reason="needs CUDA")
on_metal = pytest.mark.skipif(_REAL_GPU != "metal", reason="needs Metal")
without_a_gpu = pytest.mark.skipif(bool(_REAL_GPU), reason="known only for the build that has no GPU back end")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="on macOS the CPU back end has other kernels")
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")


def run_plain_mlx(code):
    """Run `code` in a process that has imported MLX and not mlxidx. An import that fails is not taken for a crash."""
    opening = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nimport mlx.core as mx\n"
    program = f"{opening}print('ready', flush=True)\n{code}"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert done.stdout.startswith("ready"), done.stderr
    return done
