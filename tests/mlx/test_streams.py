"""The choice of stream. With MLXIDX_TEST_METAL=1 the branches for a GPU run on a CPU too."""

from contextlib import contextmanager

import mlx.core as mx
import pytest

import mlxidx as xp
from mlxidx._mlx import memory, streams
from mlxidx._mlx.dtype_patch import code
from mlxidx._mlx.tracing import schedule


def test_the_back_end_follows_the_current_stream():
    assert streams.backend() == (streams.GPU or "cpu")
    assert streams.on_cpu(streams.backend) == "cpu"
    assert streams.backend() == (streams.GPU or "cpu")


def test_the_type_of_a_device_can_be_compared_by_identity():
    assert mx.Device(mx.cpu).type is mx.cpu
    assert mx.Device(mx.gpu).type is mx.gpu


@pytest.mark.skipif(mx.stream.__module__ == "metal_host.simulation", reason="the stand-in has one stream")
def test_a_stream_is_current_for_the_call_alone():
    before, other = mx.default_stream(mx.cpu), mx.new_stream(mx.cpu)
    assert streams.on_stream(other, mx.default_stream, mx.cpu) == other
    with pytest.raises(ZeroDivisionError):
        streams.on_stream(other, lambda: 1 / 0)
    assert mx.default_stream(mx.cpu) == before


def test_a_stream_of_another_device_does_not_stay_its_default(monkeypatch):
    devices, defaults = ["gpu"], {"gpu": "first", "cpu": "first"}

    @contextmanager
    def entered(stream):  # As MLX's `StreamContext`.
        before = defaults[devices[-1]]
        devices.append("cpu")
        if isinstance(stream, mx.Stream):
            defaults["cpu"] = "other"
        yield
        devices.pop()
        defaults[devices[-1]] = before

    monkeypatch.setattr(mx, "stream", entered)
    assert streams.on_stream(mx.new_stream(mx.cpu), defaults.get, "cpu") == "other"
    assert defaults == {"gpu": "first", "cpu": "first"}


def test_float64_that_appears_midway_is_computed_on_the_cpu():
    tried = []

    def third(x):
        tried.append(streams.backend())
        return mx.astype(x, mx.float64) / 3

    assert streams.with_cpu_fallback(third, mx.array(1.0)).item() == 1 / 3
    assert tried == [*filter(None, [streams.GPU]), "cpu"]


def test_every_other_dtype_works_on_the_default_stream():
    for dtype in vars(mx).values():
        if isinstance(dtype, mx.Dtype) and code(dtype) not in streams.CPU_ONLY:
            x = mx.array([1, 0], dtype)
            assert mx.concatenate([x, x]).tolist() == [1, 0, 1, 0]


def test_another_error_is_not_tried_again():
    tried = []
    with pytest.raises(ValueError, match="reshape"):
        streams.with_cpu_fallback(lambda: tried.append(1) or mx.reshape(mx.ones(3), (2,)))
    assert tried == [1]


def test_the_limit_of_memory_counts_bytes():
    assert 2**28 <= memory.MAX_BYTES < 2**46


def test_a_cpu_stream_reads_what_was_only_started_on_the_default_device():
    table = xp.arange(8, dtype=xp.float64)
    for step in range(20):
        slow = mx.sum(mx.sin(mx.arange(2**20, dtype=mx.float32)) > 2) + mx.arange(4) + step % 4
        assert schedule(slow)
        assert (table[:4] + slow).tolist() == [2 * place + step % 4 for place in range(4)]


@pytest.mark.parametrize("evaluate", [mx.eval, mx.async_eval])
def test_float64_is_evaluated_beside_arrays_of_the_default_device(evaluate):
    single, double = xp.ones(2) + 1, xp.ones(2, dtype=xp.float64) + 2
    evaluate({"single": single}, [double, None])
    assert (single.tolist(), double.tolist()) == ([2, 2], [3, 3])


def test_a_long_loop_writes_to_arrays_of_both_streams():
    counts, sums = xp.zeros(2, dtype=xp.int32), xp.zeros(2, dtype=xp.float64)
    for _ in range(600):
        counts += 1
        sums += 0.5
    assert (counts.tolist(), sums.tolist()) == ([600, 600], [300, 300])
