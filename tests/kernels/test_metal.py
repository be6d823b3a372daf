"""Metal, tested without an Apple GPU: see `metal_host`. Each test needs a process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import mlx.core as mx
import pytest
from metal_host.compiler import CLANG, sanitizer_environment

TESTS = Path(__file__).parents[1]
SOURCES = TESTS.parent / "src" / "mlxidx" / "_kernels" / "source"

on_the_host = pytest.mark.skipif(
    sys.platform != "linux" or mx.default_device() == mx.gpu,
    reason="the stand-in for Metal is built on MLX's CPU back end for Linux; a GPU runs the kernels itself",
)
pytestmark = [on_the_host, pytest.mark.subprocess]


def run(*arguments, sanitized=True, **variables):
    environment = {**os.environ, **(sanitizer_environment() if sanitized else {}), **variables}
    environment["PYTHONPATH"] = os.pathsep.join([str(TESTS), environment.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, cwd=TESTS.parent
    )
    return done.returncode, done.stdout + done.stderr


def run_tests(*arguments, **options):
    # With pytest's usual capture, a sanitizer's report would be lost with the process.
    code, output = run("-m", "pytest", "-q", "-x", "--capture=sys", *arguments, MLXIDX_TEST_METAL="1", **options)
    assert code == 0, output


def test_the_metal_source_gives_numpys_answers_under_the_sanitizers():
    run_tests("tests/kernels/test_kernels.py", "tests/api/test_take_put.py")


@pytest.mark.parametrize("name", ["sorting_kernels", "segments", "float64_addition", "float64_bits", "float64_streams"])
def test_the_metal_source_sorts_selects_and_sums_as_numpy_does(name):
    run_tests(f"tests/kernels/test_{name}.py", "-m", "not subprocess and not compiles")


def test_the_rules_of_the_metal_kernels_give_the_right_derivatives():
    run_tests("tests/indexing/test_transforms.py", "-m", "not compiles")


def test_the_metal_kernels_keep_their_rules_after_an_inner_differentiation():
    run_tests("tests/transforms/test_nesting.py", "-k", "mask or other_threads")


def test_nothing_reaches_a_gap_of_metal():
    """The other tests, where MLX refuses what it refuses on a Mac. The kernels' twins stand in for them."""
    run_tests("-m", "not subprocess", sanitized=False, MLXIDX_KERNELS="0")


def test_the_stand_in_flushes_subnormals_on_the_gpu_alone():
    script = (
        "from metal_host import simulation; simulation.install(); import mlx.core as mx, mlxidx as xp;"
        "x = xp.asarray([3e-39]); print(bool(x * 2 > 0), x[[0]].item() > 0,"
        "bool(xp.asarray([1e-310], dtype=xp.float64) * 2 > 0), x.sqrt(stream=mx.cpu).item() > 0)"
    )
    assert run("-c", script, sanitized=False, MLXIDX_KERNELS="0") == (0, "False True True True\n")


def test_the_self_check_launches_every_kernel():
    script = (
        "from metal_host import launcher, simulation; simulation.install();"
        "from mlxidx.__main__ import main; assert main(['--checks-only']) == 0; print(*launcher.launched)"
    )
    code, output = run("-c", script)
    assert code == 0, output
    kernels = [path.stem for path in SOURCES.glob("*.h") if "// KERNEL\n" in path.read_text()]
    assert {word for word in output.split() if word.startswith("mlxidx_")} == {
        f"mlxidx_{name}" for name in kernels if not name.startswith("dialect")
    }


# Each row is a kernel file, a sound piece of it, that piece with a fault, and what must be reported.
FAULTS = [
    ("gather", "total - 1);", "total);", "heap-buffer-overflow"),
    ("gather", " | ix::address(x)", "", "misaligned address"),
    ("gather_staged", "staged[ix::STAGED_BYTES / 16]", "staged[255]", "global-buffer-overflow"),
    ("gather_staged", "staged[ix::STAGED_BYTES / 16]", "staged[2049]", "more than 32 KB"),
    ("compact", "ix::barrier();", "", "overflow|DIFFERS"),
    ("compact", "ix::barrier();", "if (lane == 3) return; ix::barrier();", "returned while others wait"),
    ("count", "bits[word] = packed;", "bits[word] = packed; if (lane == 3) return;", "part of a SIMD group"),
    ("accumulate", "from_halves(uint64_t(before)) + ", "", "DIFFERS"),
    ("diagonal", "= x[entry]", "= ((const constant uint64_t*)x)[entry]", "address space"),
    ("diagonal", "const int64_t stride", "const uint64_t* plain = x; const int64_t stride", "cannot initialize"),
    ("diagonal", "const int64_t stride", "double unused; const int64_t stride", "Metal has no 'double'"),
    ("diagonal", "const int64_t stride", "auto f = [&] { return 1; }; const int64_t stride", "Metal has no"),
    (
        "diagonal",
        "const int64_t stride",
        "atomic_fetch_add_explicit((device atomic<uint64_t>*)out, 1, memory_order_relaxed); const int64_t stride",
        "no matching function",
    ),
]

# The line of the self-check that launches each of those kernels.
REACHED_BY = {
    "gather": "take rows",
    "gather_staged": "take columns",
    "compact": "mask",
    "count": "mask",
    "accumulate": "add int64",
    "diagonal": "diag",
}
CAUGHT_BY_CLANG = {"address space", "cannot initialize", "no matching function"}

PLANT = """
import pathlib, sys
from metal_host import simulation
simulation.install()
name, sound, faulty, wanted = sys.argv[1:]
from mlxidx._diagnostics import checks as self_check
read = pathlib.Path.read_text
pathlib.Path.read_text = lambda path: read(path).replace(sound, faulty) if path.name == name + ".h" else read(path)
every = self_check.checks
self_check.checks = lambda: (check for check in every() if check[0] == wanted)
sys.exit(self_check.report())
"""


@pytest.mark.parametrize(("name", "sound", "faulty", "report"), FAULTS, ids=[fault[3] for fault in FAULTS])
def test_a_planted_fault_is_caught(name, sound, faulty, report):
    if report in CAUGHT_BY_CLANG and not CLANG:
        pytest.skip("clang-19 is not installed, so address spaces and Metal's library go unchecked")
    assert sound in (SOURCES / f"{name}.h").read_text()
    code, output = run("-c", PLANT, name, sound, faulty, REACHED_BY[name])
    assert code != 0
    assert re.search(report, output), output
