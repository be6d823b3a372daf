"""Work that has been started and is not done can crash or deadlock MLX. These races take many rounds to show."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.backends import on_a_gpu, on_cuda, run_plain_mlx

pytestmark = pytest.mark.subprocess
SECONDS = float(os.environ.get("MLXIDX_TEST_SECONDS", "0"))

CONSTANTS_THAT_END_DURING_A_TRACE = """
import ctypes, mlxidx as xp
from mlxidx._mlx.tracing import schedule
ctypes.CDLL(mx.__file__)._ZN3mlx4core16set_compile_modeENS0_11CompileModeE(2)  # See the fixture `unfused`.
big = mx.ones(1_000_000)
def function(x):
    constants = sums or [mx.sum(mx.exp(big * k)) for k in range(9)]
    parts = [sum(constants, x)]
    for _ in range(13):
        parts = [step(part) for part in parts for step in (mx.sin, mx.cos)]
    assert sums or all(map(schedule, constants))
    return parts
for _ in range(40):
    mx.synchronize()
    sums = [mx.sum(mx.exp(big * k)) for k in range({before})]
    assert all(map(schedule, sums))
    {library}.compile(lambda x: function(x))(mx.ones(2))
print("done")
"""


@pytest.mark.parametrize(("library", "before"), [("mx", 0), ("xp", 9)])
def test_no_constant_gets_its_value_while_a_graph_is_simplified(library, before):
    done = run_plain_mlx(CONSTANTS_THAT_END_DURING_A_TRACE.format(library=library, before=before))
    assert done.stdout.split()[-1] == "done", done.stderr


@on_a_gpu
@pytest.mark.skipif(not SECONDS, reason="set MLXIDX_TEST_SECONDS; it starts 24 processes")
def test_nor_when_constants_pass_between_the_devices_of_a_crowded_gpu():
    code = f"""
import ctypes, time, mlxidx as xp
ctypes.CDLL(mx.__file__)._ZN3mlx4core16set_compile_modeENS0_11CompileModeE(2)
x, k, end = xp.linspace(-1, 1, 12), xp.arange(12) % 3, time.time() + {SECONDS}
while time.time() < end:
    xp.eval(xp.compile(lambda x, k: (xp.histogram(x, 3, (-1, 1)), xp.histogram(k, 2, (0, 3))))(x, k))
"""
    with ThreadPoolExecutor(24) as pool:
        assert [done.returncode for done in pool.map(run_plain_mlx, [code] * 24)] == [0] * 24


@on_cuda
def test_the_gpu_never_waits_for_the_cpu_stream():
    code = """
import mlxidx
big = mx.ones(200_000)
for _ in range(50):
    quick = mx.add(mx.array(1.0), 1, stream=mx.cpu)
    mx.async_eval(quick)
    slow = mx.sum(mx.exp(big - 1, stream=mx.cpu), stream=mx.cpu)
    mx.async_eval(slow)
    mx.async_eval(total := slow + 1)
    del quick  # This frees its event.
    assert total.item() == 200_001
print("done")
"""
    done = run_plain_mlx(code)
    assert done.stdout.split()[-1] == "done", done.stderr
