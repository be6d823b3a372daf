"""The addition of float64 in integer arithmetic gives NumPy's bits. Which NaN results depends on the processor."""

import ctypes
import os
import shutil
import subprocess
from importlib.resources import files

import numpy as np
import pytest
from support.helpers import host, random_bits

import mlxidx as xp
from mlxidx._kernels import launch

SIGN, UNIT, FRACTION = np.uint64(2**63), np.uint64(2**52), np.uint64(2**52 - 1)

PROGRAM = """
#include <stdint.h>
#define FUNCTION inline
template <typename T> T lesser(T a, T b) { return a < b ? a : b; }
uint32_t leading_zeros(uint32_t bits) { return bits ? __builtin_clz(bits) : 32; }
#include "float64.h"
extern "C" void add(uint64_t* pairs, uint64_t* sums, int count) {
  for (int k = 0; k < count; k++) sums[k] = ix::add_float64(pairs[k], pairs[count + k]);
}
"""


def pairs_of(rng, count):
    """Random bits, close exponents, ties, near cancellations, subnormal sums, overflows and special values."""
    a, b = random_bits(rng, (2, 8, count // 8), "uint64")
    b[1:4] = (a[1:4] + rng.integers(0, 60, a[1:4].shape, np.uint64) * UNIT) & ~FRACTION | b[1:4] & FRACTION
    b[3] &= ~FRACTION | FRACTION << rng.integers(30, 53, a[3].shape, np.uint64)
    b[4] = a[4] ^ (b[4] & FRACTION) >> rng.integers(0, 53, a[4].shape, np.uint64)
    for part in a, b:
        part[5] %= 3 * UNIT
        part[6] = 2045 * UNIT + part[6] % (2 * UNIT)
        info = np.finfo(np.float64)
        special = [0, 1, 2**-53, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, 2.0**970]
        part[7] = rng.choice(special, count // 8).view(np.uint64)
        part ^= random_bits(rng, part.shape, "uint64") & SIGN
    return np.stack([a.ravel(), b.ravel()]).view(np.float64)


def assert_same_sums(sums, first, second):
    with np.errstate(all="ignore"):
        expected = first + second
    assert np.array_equal(np.isnan(sums), is_nan := np.isnan(expected))
    assert sums[~is_nan].tobytes() == expected[~is_nan].tobytes()


@pytest.mark.subprocess
@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_the_source_adds_ten_million_pairs(rng, tmp_path):
    folder, library = files("mlxidx._kernels") / "source", tmp_path / "add.so"
    command = ["c++", "-xc++", "-O1", "-shared", "-fPIC", f"-I{folder}", "-o", library, "-"]
    subprocess.run(command, input=PROGRAM, text=True, check=True)
    for _ in range(10):
        pairs, sums = pairs_of(rng, 10**6), np.empty(10**6)
        ctypes.CDLL(library).add(pairs.ctypes.data_as(ctypes.c_void_p), sums.ctypes.data_as(ctypes.c_void_p), sums.size)
        assert_same_sums(sums, *pairs)


def test_a_sum_by_segment_adds_them_alike(rng):
    on_a_gpu = launch.enabled() and not os.environ.get("MLXIDX_TEST_METAL")
    pairs = pairs_of(rng, 10**7 if on_a_gpu else 2**15)
    with np.errstate(invalid="ignore"):
        first = 0.0 + pairs[0]  # A sum starts from zero.
    assert_same_sums(host(xp.segment_reduce(pairs, [0, 0], 1))[0], first, pairs[1])
