"""With MLXIDX_TEST_METAL=1 the tests run against `metal_host`, as test_metal.py makes them."""

import ctypes
import os

import mlx.core as mx
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

if os.environ.get("MLXIDX_TEST_METAL"):
    from metal_host import simulation

    simulation.install()

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_teardown():
    """A DLPack export counts for good, and would cost later tests copies when its memory is used again."""
    from mlxidx._mlx import exposure

    exposure.EXPOSED.pop("lent", None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def float64_default():
    """The setting under which promotion is NumPy's."""
    import mlxidx as xp  # Not before the stand-in for Metal is installed.

    xp.set_default_dtype(xp.float64)
    yield
    xp.set_default_dtype(xp.float32)


@pytest.fixture
def unfused():
    """Trace and replay without fusing, which runs a C++ compiler for each kernel. MLXIDX_TEST_FUSED=1 fuses too."""
    launches_on_host = os.environ.get("MLXIDX_TEST_METAL") and os.environ.get("MLXIDX_KERNELS") != "0"
    if launches_on_host or os.environ.get("MLXIDX_TEST_FUSED"):  # Those launches cannot be traced, so compile is off.
        yield
        return
    # `set_compile_mode(CompileMode::no_fuse)` is public in C++, but has no Python binding.
    ctypes.CDLL(mx.__file__)._ZN3mlx4core16set_compile_modeENS0_11CompileModeE(2)
    yield
    mx.enable_compile()
