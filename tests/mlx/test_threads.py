"""How MLX ties streams to threads, and when it shares memory."""

from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import pytest
from support.backends import on_linux, run_plain_mlx

from mlxidx._mlx import buffers, errors
from mlxidx._mlx.memory import SHARED_SLACK


def test_another_thread_evaluates_the_main_threads_default_streams():
    lazy = [mx.ones(2) + 1, mx.add(mx.array(1), 2, stream=mx.cpu)]
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: [x.tolist() for x in lazy]).result() == [[2, 2], 3]


def test_each_thread_has_a_default_stream_of_its_own():
    before, other = mx.default_stream(mx.cpu), mx.new_thread_unsafe_stream(mx.cpu)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: mx.set_default_stream(other) or mx.default_stream(mx.cpu)).result() == other
    assert mx.default_stream(mx.cpu) == before != other


@on_linux
@pytest.mark.subprocess
def test_a_cpu_stream_keeps_its_os_thread():
    code = """
import os, threading
def count(threads):
    for _ in range(threads):
        thread = threading.Thread(target=lambda: mx.eval(mx.add(1, 2, stream=mx.cpu)))
        thread.start()
        thread.join()
    return len(os.listdir("/proc/self/task"))
before = count(1)
print(count(10) - before >= 9)
"""
    assert run_plain_mlx(code).stdout.split()[-1] == "True"


@pytest.mark.parametrize(("extra", "is_shared"), [(SHARED_SLACK // 2, True), (4 * SHARED_SLACK, False)])
def test_contiguous_lets_go_of_a_much_larger_buffer(extra, is_shared):
    with mx.stream(mx.cpu):
        whole = mx.zeros(extra + 8, mx.uint8)
        part = mx.contiguous(whole[:8])
        assert (buffers.read_only(part).ctypes.data == buffers.read_only(whole).ctypes.data) == is_shared


@pytest.mark.compiles
def test_a_placeholder_that_outlives_its_trace_is_told_by_its_error():
    kept = []
    mx.compile(lambda x: kept.append(x + 1) or x)(mx.ones(2))
    with pytest.raises(RuntimeError) as caught:
        mx.eval(kept)
    assert errors.is_left_from_trace(caught.value)
