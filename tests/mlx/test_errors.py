"""Each matcher knows the message that MLX gives today, and no other."""

from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import pytest
from support.backends import on_a_gpu

from mlxidx._mlx import errors


def raised(kind, call, *arguments):
    with pytest.raises(kind) as caught:
        call(*arguments)
    return caught.value


@pytest.mark.parametrize(
    ("transform", "evaluate"),
    [("compile", "eval"), ("vmap", "eval"), ("compile", "async_eval"), ("vmap", "async_eval"), ("grad", "async_eval")],
)
def test_evaluation_under_a_trace(transform, evaluate):
    def function(x):
        getattr(mx, evaluate)(x + 1)
        return mx.sum(x)

    assert errors.is_from_trace(raised(ValueError, getattr(mx, transform)(function), mx.ones(3)))


def test_evaluation_on_another_threads_stream():
    x = mx.add(mx.array(1), 1, stream=mx.new_stream(mx.cpu))
    with ThreadPoolExecutor(1) as pool:
        error = raised(RuntimeError, pool.submit(mx.eval, x).result)
    assert errors.is_from_other_thread(error)
    assert x.item() == 2


@on_a_gpu
@pytest.mark.parametrize("build", [mx.negative, lambda x: x[1:], lambda x: x.astype(mx.float32)])
def test_float64_on_a_gpu_is_refused_when_the_operation_is_built(build):
    x = mx.array([1.0, 2.0], mx.float64)
    with mx.stream(mx.gpu):
        assert errors.is_float64_on_gpu(raised(ValueError, build, x))


@pytest.mark.parametrize("matcher", [name for name in vars(errors) if name.startswith("is_")])
def test_an_ordinary_error_matches_nothing(matcher):
    assert not getattr(errors, matcher)(raised(ValueError, mx.reshape, mx.ones(3), (2,)))
