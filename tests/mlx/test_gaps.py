"""What `gaps` allows does work. That the rest still fails is in test_faults.py."""

import math

import mlx.core as mx
import numpy as np
import pytest
from support.backends import on_a_gpu, on_metal

from mlxidx._mlx import gaps
from mlxidx._mlx.streams import on_cpu


@pytest.mark.parametrize(
    ("points", "stream"), [(2**23 - 1, None), (2**23 + 1, mx.cpu), (2**24, None), (2**25, mx.cpu)], ids=str
)
def test_only_metal_sends_a_long_fft_to_the_cpu(monkeypatch, points, stream):
    for backend in "metal", "cuda", "cpu":
        monkeypatch.setattr(gaps, "backend", lambda name=backend: name)
        assert gaps.fft_stream(8, points) == (stream if backend == "metal" else None)


@on_metal
@pytest.mark.parametrize("points", [2**23 - 1, 2**24])
def test_metal_has_the_longest_ffts_that_we_give_it(points):
    assert mx.fft.fft(mx.ones(points), stream=gaps.fft_stream(points))[0].item() == pytest.approx(points, rel=1e-2)


def test_one_sort_takes_as_many_rows_as_we_give_it(rng):
    values = rng.random((min(gaps.sortable_rows(), 2**16 + 1), 3), np.float32)
    np.testing.assert_array_equal(np.array(mx.sort(mx.array(values))), np.sort(values))


@pytest.mark.parametrize("size", [5, 100, 100_000])
@pytest.mark.parametrize("dtype", [mx.float16, mx.bfloat16, mx.float32], ids=str)
def test_argmax_finds_the_first_nan_unless_we_say_that_it_skips_it(size, dtype):
    x = mx.zeros(size, dtype)
    x[size // 2] = x[-1] = math.nan

    def check():
        found = [mx.argmax(x).item(), mx.argmin(x).item()] == [size // 2] * 2
        assert gaps.argmax_skips_nan() is not found

    check()
    on_cpu(check)


def is_exact(product, factor):
    return mx.all(product == factor).item()


def factors(dtype):
    """A matrix whose entries need 20 bits, and the identity."""
    return mx.full((256, 256), 1 + 2**-19, dtype), mx.eye(256).astype(dtype)


@pytest.mark.parametrize("dtype", [mx.float32, mx.complex64], ids=str)
def test_a_product_keeps_its_bits_unless_we_say_that_it_may_not(dtype):
    def check():
        a, identity = factors(dtype)
        assert gaps.matmul_uses_tf32(dtype) or is_exact(a @ identity, a)

    check()
    assert not on_cpu(gaps.matmul_uses_tf32, dtype)
    on_cpu(check)


@on_a_gpu
def test_the_switch_of_tf32_is_read_when_the_product_is_started():
    a, identity = factors(mx.float32)
    mx.eval(a @ identity)
    product = a @ identity
    with mx.config.scoped_update(MLX_ENABLE_TF32=0):
        assert not gaps.matmul_uses_tf32(mx.float32)
        mx.async_eval(product)
    assert is_exact(product, a)
