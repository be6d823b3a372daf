"""What needs MLX's fused kernels, each of which costs a run of the C++ compiler on a CPU."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_same_bits

import mlxidx as xp
from mlxidx._mlx.tracing import drawing

pytestmark = pytest.mark.compiles

PAYLOAD = np.uint32(0xFFC0_1234).view(np.float32)
CONSTANTS = [
    *map(np.float32, [-0.0, -np.nan, PAYLOAD]),
    np.float16(-0.0),
    np.float64(-0.0),
    *map(np.complex64, [complex(np.nan, 1), complex(-0.0, -np.inf)]),
    *map(np.int64, [-(2**63), 2**62 + 1]),
    np.uint64(2**64 - 1),
]


@pytest.mark.parametrize("constant", CONSTANTS, ids=repr)
def test_a_constant_keeps_its_bits(constant):
    mask, x = xp.asarray([True, False]), xp.zeros(2, dtype=constant.dtype)
    expected = np.array([constant, 0], constant.dtype)
    for value in constant.item(), constant, np.array(constant), xp.asarray(constant), mx.asarray(xp.asarray(constant)):
        assert_same_bits(xp.compile(lambda m, x, value=value: xp.where(m, value, x))(mask, x), expected)
    assert_same_bits(xp.compile(lambda m, x, value: xp.where(m, value, x))(mask, x, constant.item()), expected)
    assert_same_bits(xp.asarray(mx.compile(lambda m, x: xp.where(m, constant.item(), x))(mask, x)), expected)


def test_operators_and_writes_keep_the_sign_of_zero():
    zero = xp.asarray(-0.0)

    def function(x):
        written = x.copy()
        written[x > 0] = zero
        return xp.stack([x * zero, x * -1e-60, written])

    assert_same_bits(xp.compile(function)(xp.ones(2)), np.full((3, 2), -0.0, np.float32))


def test_constants_whose_digits_run_together_get_their_own_kernels():
    x = xp.ones(2, dtype=xp.int32)
    first, second = xp.compile(lambda a: a * 1 + 23), xp.compile(lambda a: a * 12 + 3)
    for _ in range(2):
        assert first(x).tolist() == [24, 24]
        assert second(x).tolist() == [15, 15]


def test_a_check_that_cannot_leave_mlxs_vmap_is_explained():
    with pytest.raises(ValueError, match=r"use xp\.vmap and not mx\.vmap"):
        xp.compile(mx.vmap(lambda n: xp.pow(2, -n + 1)))(xp.arange(2))


@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_a_replay_spends_no_node_on_a_number(dtype):
    inner = xp.compile(lambda a: a * 3)
    step, x = xp.compile(lambda a: inner(a * 3 + 7) - 7), xp.ones(2, dtype=getattr(xp, dtype))
    assert step(x).tolist() == [23, 23]
    result = step(x)
    assert "Contiguous" not in drawing([result])
    assert result.tolist() == [23, 23]
