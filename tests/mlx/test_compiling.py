"""What `fused` and `cached_compile` expect of `mx.compile`."""

import io

import mlx.core as mx
import numpy as np
import pytest

from mlxidx._mlx import compiling
from mlxidx._mlx.compiling import FUSE_FROM

pytestmark = pytest.mark.compiles


def operations(x):
    graph = io.StringIO()
    mx.export_to_dot(graph, x)
    return graph.getvalue()


@pytest.fixture
def traces():
    return []


@pytest.fixture
def fused(traces):
    return compiling.fused(lambda a, b: traces.append(a.shape) or a * b + a)


def test_only_large_operands_are_fused(fused):
    assert "Compiled" in operations(fused(mx.ones(1), mx.ones(FUSE_FROM)))
    assert "Compiled" not in operations(fused(mx.ones(1), mx.ones(FUSE_FROM - 1)))


def test_one_trace_serves_every_size_and_broadcast(fused, traces, rng):
    long = FUSE_FROM + 1
    for shapes in [(1, long), (1, long)], [(2, long), (2, 1)], [(1, 3), (long, 1)]:
        a, b = (rng.integers(-9, 9, shape).astype(np.float32) for shape in shapes)
        np.testing.assert_array_equal(np.array(fused(mx.array(a), mx.array(b))), a * b + a, strict=True)
    assert len(traces) == 1


def test_another_dtype_is_traced_anew(fused):
    for dtype in mx.float32, mx.int32:
        assert fused(mx.ones(FUSE_FROM, dtype), mx.ones(1, dtype)).dtype == dtype


def test_shapes_that_a_fused_kernel_would_misread_never_reach_it(fused):
    mx.eval(fused(mx.ones((1, FUSE_FROM)), mx.ones((1, 1))))
    assert fused(mx.ones((1, FUSE_FROM)), mx.ones((0, 1))).shape == (0, FUSE_FROM)
    with pytest.raises(ValueError, match="broadcast"):
        fused(mx.ones((1, FUSE_FROM)), mx.ones((1, 2)))


def test_a_fused_function_has_a_derivative(fused):
    a, b = mx.ones(FUSE_FROM), mx.full(FUSE_FROM, 2.0)
    fused(a, b)
    assert mx.all(mx.grad(lambda a: mx.sum(fused(a, b)))(a) == 3).item()


def test_a_recording_is_made_once_for_each_shape_and_dtype(traces):
    def reverse(x):
        traces.append((x.shape, x.dtype))
        return [x[::-1]]

    for values in [1, 2], [3, 4], [1, 2, 3], [0.5, 1.5], [5, 6]:
        assert compiling.cached_compile(reverse, mx.array(values))[0].tolist() == values[::-1]
    assert traces == [((2,), mx.int32), ((3,), mx.int32), ((2,), mx.float32)]


def test_a_recording_keeps_the_rules_of_a_custom_function():
    function = mx.custom_function(lambda x: [x[::-1]])
    function.vjp(lambda x, cotangents, _: cotangents[0] * 7)
    compiling.cached_compile(function, mx.ones(2))
    assert mx.grad(lambda x: mx.sum(compiling.cached_compile(function, x)[0]))(mx.ones(2)).tolist() == [7, 7]
