"""The faults of MLX that `_mlx/mapping.py` works around. When one of these tests fails, its workaround can go."""

import mlx.core as mx
import pytest

from mlxidx._mlx import mapping


@pytest.mark.parametrize("name", ["not_equal", "bitwise_and", "bitwise_or", "bitwise_xor"])
def test_mlx_loses_the_batch_axis_of_the_second_operand(name):
    a, b = mx.arange(12).reshape(4, 3), mx.arange(24).reshape(2, 4, 3) % 5
    assert mx.vmap(getattr(mx, name), (None, 0))(a, b).shape != b.shape
    assert mx.vmap(getattr(mapping, name), (None, 0))(a, b).tolist() == getattr(mx, name)(a, b).tolist()
