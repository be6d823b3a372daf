"""With MLXIDX_TEST_METAL=1 the tests run against `metal_host`, as test_metal.py makes them."""

import os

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
