"""Which float64 work goes to the GPU as bits."""

import mlx.core as mx
import numpy as np

from mlxidx._kernels import float64, launch
from mlxidx._mlx import streams


def test_only_large_work_that_was_meant_for_the_gpu_goes_there():
    x = mx.array(np.zeros(2), mx.float64)
    assert streams.with_cpu_fallback(float64.has_kernels, x, float64.LEAST) == launch.enabled()
    assert not streams.with_cpu_fallback(float64.has_kernels, x, float64.LEAST - 1)
    with mx.stream(mx.cpu):
        assert not streams.with_cpu_fallback(float64.has_kernels, x, float64.LEAST)
    assert not streams.has_left_gpu()
