"""What needs MLX's fused kernels, each of which costs a run of the C++ compiler on a CPU."""

import mlx.core as mx
import pytest

import mlxidx as xp

pytestmark = pytest.mark.compiles


def test_a_check_that_cannot_leave_mlxs_vmap_is_explained():
    with pytest.raises(ValueError, match=r"use xp\.vmap and not mx\.vmap"):
        xp.compile(mx.vmap(lambda n: xp.pow(2, -n + 1)))(xp.arange(2))
