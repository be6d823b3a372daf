"""Asking for too much gives a clear error. MLX 0.32.5 would crash, so the requests run in a capped process."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support.helpers import assert_equal

import mlxidx as xp

pytestmark = pytest.mark.subprocess

CAP = 4 * 2**30

PROGRAM = f"""
import json, resource, sys
import mlx.core as mx, numpy as np

# A GPU's driver maps far more than the cap, and macOS sets none. The library then only believes in it.
if sys.platform == "linux" and not mx.cuda.is_available():
    resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}))
else:
    resource.getrlimit = lambda _: ({CAP}, {CAP})
import mlxidx as xp

N = 2**20
v, i = xp.ones(N), xp.zeros(N, dtype=xp.int32)
row, column, z = v[None], v[:, None], v.astype(xp.complex128)
flags = xp.broadcast_to(xp.asarray(True), (2**16, 2**15))
for request in json.load(sys.stdin):
    try:
        mx.eval(eval(request))
        print("no error", flush=True)
    except Exception as error:
        print(type(error).__name__, str(error).replace("\\n", " "), flush=True)
"""

TOO_LARGE = [
    *("xp.zeros((N, N))", "xp.ones((2**16,) * 4)", "xp.empty((2**30,) * 3)", "xp.full((N, N), v[0])", "xp.eye(N)"),
    *("xp.arange(2**30)", "xp.linspace(0, 1, 2**31 - 1)", "xp.meshgrid(v, v)", "xp.zeros_like(flags, dtype=xp.int32)"),
    *("xp.asarray(np.broadcast_to(1.0, (N, N)))", "xp.asarray([v] * 2**12)", "xp.asarray(range(2**30))"),
    *("column + v", "column < v", "xp.sum(column * v)", "xp.where(column > 0, v, 0)", "xp.clip(column, v)"),
    *("column @ row", "xp.linalg.outer(v, v)", "xp.tensordot(v, v, axes=0)", "xp.vecdot(column[..., None], column)"),
    *("xp.broadcast_to(v, (N, N))", "xp.broadcast_to(v[0], (2**16,) * 4)", "xp.broadcast_arrays(row, column)"),
    *("flags.astype(xp.float32)", "flags * 1.0", "xp.cumulative_sum(flags, axis=0)", "xp.argsort(flags)"),
    *("xp.tile(v, (N, 1))", "xp.repeat(row, N, axis=0)", "xp.stack([v] * 2**11)", "xp.concat([row] * 2**11)"),
    *("row.at[i[:, None], i].add(1)", "xp.ravel_multi_index((i[:, None], i), (2, 2))"),
    *("row[i]", "row[i[:, None], i]", "xp.take(row, i, axis=0)", "row.at[i].get()", "xp.diag(v)"),
    *("xp.take_along_axis(row, i[:, None], axis=0)", "xp.nonzero(v, size=2**30)", "xp.tril_indices(N)"),
    *("xp.bincount(xp.asarray([2**30]))", "xp.fft.fft(v, n=2**30)", "xp.linalg.svd(column)"),
    *("xp.linalg.qr(column, mode='complete')", "xp.vmap(lambda x: x + v)(v)"),
]
TOO_LONG = [
    *("xp.zeros(2**31, dtype=xp.bool)", "xp.zeros((0, 2**31))", "xp.ones(2**64)", "xp.eye(1, 2**31)"),
    *("xp.arange(2**31)", "xp.linspace(0, 1, 2**31)", "xp.broadcast_to(v[0], (2**31,))", "xp.asarray(range(2**40))"),
    *("xp.asarray([range(2**31)])", "xp.asarray(np.broadcast_to(True, 2**31))", "xp.tile(v, (2**11,))"),
    *("xp.repeat(v, 2**11)", "xp.concat([v] * 2**11)", "xp.concat([flags], axis=None)", "xp.reshape(flags, (-1,))"),
    *("flags.flatten()", "flags.ravel()", "xp.roll(flags, 1)", "xp.nonzero(v, size=2**31)", "xp.fft.fftfreq(2**31)"),
    *("xp.bincount(xp.asarray([2**31]))", "xp.bincount(i, minlength=2**40)", "xp.fft.fft(v, n=2**31)"),
    "xp.broadcast_to(v[0], (2**29,)).view(xp.uint8)",
]
BY_NUMPY = [
    *(
        "xp.ones((N, N), dtype=xp.complex128)",
        "xp.eye(N, dtype=xp.complex128)",
        "xp.zeros(2**29 - 9, dtype=xp.complex128)",
    ),
    *("z[:, None] + v", "xp.linalg.outer(z, z)", "xp.tile(z, (N, 1))", "xp.stack([z] * 2**9)", "z[None][i]"),
    *("xp.diag(z)", "xp.linalg.svd(z[:, None])", "xp.linalg.qr(z[:, None], mode='complete')"),
]
# These would need the whole array on one axis, and MLX says so itself.
BY_MLX = ["xp.unique_values(flags)", "xp.repeat(flags, 1)"]


@pytest.fixture(scope="module")
def answers():
    requests = [*TOO_LARGE, *TOO_LONG, *BY_NUMPY, *BY_MLX, "xp.sum(v)"]
    run = subprocess.run([sys.executable, "-c", PROGRAM], input=json.dumps(requests), capture_output=True, text=True)
    lines = run.stdout.splitlines()
    assert run.returncode == 0, f"the process died at {requests[len(lines) :][:1]}: {run.stderr}"
    return dict(zip(requests, lines, strict=True))


@pytest.mark.parametrize("call", TOO_LARGE + BY_NUMPY)
def test_a_result_beyond_the_memory_names_its_size_and_the_limit(answers, call):
    assert answers[call].startswith("MemoryError an array of shape")
    assert "the device's limit is" in answers[call]


@pytest.mark.parametrize("call", TOO_LONG)
def test_an_axis_that_is_too_long_names_the_limit(answers, call):
    assert answers[call].startswith("ValueError")
    assert "2147483647" in answers[call]


def test_the_other_requests_are_refused_and_work_goes_on(answers):
    assert all(answers[call].startswith("OverflowError") and "2147483648" in answers[call] for call in BY_MLX)
    assert answers["xp.sum(v)"] == "no error"


class Tensor:
    """As in PyTorch, `size` is a method and NumPy cannot read the dtype."""

    dtype = "torch.float64"

    def __init__(self, values):
        self.values, self.shape = values, values.shape

    def size(self):
        return self.shape

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize("length", [3, 2**20])
@pytest.mark.parametrize("foreign", [memoryview, Tensor])
def test_the_size_check_of_complex128_takes_any_array_like(foreign, length):
    values = np.arange(length, dtype=np.float64)
    assert_equal(xp.add(xp.asarray(values * 1j), foreign(values)), values * 1j + values)
