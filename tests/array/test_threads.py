"""Any thread and any process can read any array.

`MLXIDX_TEST_SECONDS=60` lengthens the test of eight threads.
"""

import copy
import gc
import os
import pickle
import random
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest
from support.backends import on_linux
from support.helpers import assert_equal

import mlxidx as xp
from mlxidx._mlx.streams import GPU
from mlxidx._mlx.threads import LOCK

WORKERS = 4


@pytest.fixture(scope="module")
def pool():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)  # Races need frequent switches to show.
    with ThreadPoolExecutor(WORKERS) as executor:
        yield executor
    sys.setswitchinterval(interval)


def write(x, key, values):
    x[key] = values
    return x


USES = {
    "asarray": np.asarray,
    "array": np.array,
    "ufunc": np.add.reduce,
    "dlpack": np.from_dlpack,
    "tolist": lambda x: x.tolist(),
    "item": lambda x: x.item(1),
    "float": lambda x: float(x[0]),
    "bool": lambda x: bool(xp.any(x)),
    "index": lambda x: range(9)[x[1]],
    "repr": repr,
    "str": str,
    "bytes": bytes,
    "pickle": pickle.dumps,
    "copy": copy.deepcopy,
    "iteration": list,
    "operator": lambda x: x + x,
    "mixed operator": lambda x: x * 0.5,
    "reduction": xp.sum,
    "sort": xp.sort,
    "slice": lambda x: x[1:],
    "reshape": lambda x: xp.reshape(x, (2, 2)),
    "as an index": lambda x: xp.arange(9)[x],
    "as many indices": lambda x: xp.ones((9, 9))[x, x],
    "indexed": lambda x: x[[0, 1]],
    "masked": lambda x: x[np.ones(4, bool)],
    "nonzero": xp.nonzero,
    "unique": xp.unique_values,
    "at": lambda x: x.at[0].add(1),
    "list": lambda x: xp.asarray([x, x]),
    "complex128": lambda x: xp.astype(x, xp.complex128),
    "as a value": lambda x: write(xp.zeros(4), ..., x),
    "write": lambda x: write(x, 0, 7),
    "write a slice": lambda x: write(x, slice(1, None), 7),
    "write by indices": lambda x: write(x, xp.asarray([1]), xp.asarray([7])),
    "write in place": lambda x: x.__iadd__(1),
    "put": lambda x: xp.put(x, [1], [7]),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("is_lazy", [True, False])
def test_an_array_serves_any_thread_and_so_does_the_result(pool, use, is_lazy):
    x, twin = xp.arange(4) + 1, xp.arange(4) + 1
    if not is_lazy:
        mx.eval(x)
    assert repr(pool.submit(USES[use], x).result()) == repr(USES[use](twin))
    assert_equal(x, np.asarray(twin))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "bfloat16"])
def test_a_pool_maps_over_lazy_rows(pool, dtype):
    x = xp.reshape(xp.arange(8, dtype=dtype), (4, 2))
    assert list(pool.map(lambda row: complex(row.sum()), x)) == [1, 5, 9, 13]


def test_a_worker_may_use_plain_mlx_on_a_lazy_array(pool):
    def work(row):
        mx.eval(result := mx.exp(row * 0) + row)
        return result.tolist()

    assert list(pool.map(work, xp.reshape(xp.arange(4.0), (2, 2)))) == [[1, 2], [3, 4]]


def test_an_array_on_a_stream_of_the_users_own_names_the_remedy(pool):
    x = xp.asarray(mx.add(xp.arange(4), 1, stream=mx.new_stream(mx.cpu)))
    with pytest.raises(RuntimeError, match=r"call mx.eval\(x\) on that thread"):
        pool.submit(np.asarray, x).result()


def test_a_worker_knows_that_grad_is_tracing(pool):
    def gradient():
        return xp.grad(lambda y: xp.sum(xp.abs(xp.astype(y, xp.complex128))))(xp.ones(2))

    with pytest.raises(TypeError, match="cannot trace"):
        pool.submit(gradient).result()


def test_many_threads_may_read_one_lazy_array(pool):
    for size in range(1, 60):
        x = xp.cumulative_sum(xp.ones(size * 1000, dtype=xp.int32) * 2)
        for future in [pool.submit(np.asarray, x) for _ in range(WORKERS)]:
            assert future.result()[-1] == size * 2000


READS = [
    lambda x: np.array(x),
    lambda x: np.asarray(x).copy(),
    lambda x: x.tolist(),
    lambda x: np.array(xp.negative(-x)),
    lambda x: np.array(x[xp.arange(len(x))]),
    lambda x: np.array(x[x >= 0]),
    lambda x: np.array(xp.astype(x, xp.float64) * 1),
    lambda x: np.array(x.reshape(2, -1).T.T).ravel(),
    lambda x: mx.eval(x) or np.array(x),
    lambda x: np.array(pickle.loads(pickle.dumps(x))),
]


def test_eight_threads_share_lazy_arrays_with_the_main_thread(pool):
    end = time.monotonic() + float(os.environ.get("MLXIDX_TEST_SECONDS", 1))
    shared = [(xp.arange(64.0), 0)] * 4

    def step(choose):
        x, added = choose.choice(shared)
        np.testing.assert_array_equal(choose.choice(READS)(x), np.arange(64) + added)
        if added > 1000:
            x, added = xp.arange(64.0), 0
        for _ in range(steps := choose.choice([1, 3, 20])):
            x = x + 1
        shared[choose.randrange(len(shared))] = x, added + steps

    def work(seed):
        choose, steps = random.Random(seed), 0
        while time.monotonic() < end or not steps:
            step(choose)
            steps += 1
        return steps

    with ThreadPoolExecutor(8) as eight:
        futures = [eight.submit(work, seed) for seed in range(8)]
        assert min(work(8), *(future.result() for future in futures)) > 0


def test_results_outlive_the_thread_that_made_them():
    results = []

    def work():
        x = xp.reshape(xp.arange(6), (2, 3)) * 2
        rows = list(x)
        x[0] += 1
        results.extend([x, rows[0], *xp.nonzero(x[1]), xp.grad(lambda y: xp.sum(y * y))(xp.ones(2))])

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert [x.tolist() for x in results] == [[[1, 3, 5], [6, 8, 10]], [1, 3, 5], [0, 1, 2], [2, 2]]


def add_one(x, key):
    x[key] += 1


ROW_WRITERS = {
    "scalar": lambda x, i: write(x, i, 1),
    "slice": lambda x, i: write(x, slice(i, i + 1), 1),
    "in place": add_one,
    "a view": lambda x, i: write(x.T, (..., i), 1),
    "a reshaped view": lambda x, i: write(x.reshape(-1), slice(2 * i, 2 * i + 2), 1),
    "indices": lambda x, i: write(x, xp.asarray([i]), xp.asarray(1, dtype=x.dtype)),
    "two indices": lambda x, i: write(x, ([i, i], [0, 1]), 1),
    "mask": lambda x, i: write(x, np.arange(len(x)) == i, 1),
    "put": lambda x, i: xp.put(x, [2 * i, 2 * i + 1], 1),
}


@pytest.mark.parametrize("how", ROW_WRITERS)
@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_threads_that_write_different_rows_lose_nothing(pool, how, dtype):
    x = xp.asarray(np.zeros((120, 2), dtype))
    list(pool.map(lambda i: ROW_WRITERS[how](x, i), range(len(x))))
    assert_equal(x, np.ones((120, 2), dtype))


def test_views_made_and_dropped_during_writes_stay_true(pool):
    x = xp.asarray(np.zeros((100, 2), "int32"))
    lazy_row = x[3]

    def work(i):
        dropped = [x[i]]
        dropped.append(dropped)
        kept = x.T[:, ::-1]
        x[i] = i
        if i % 10 == 0:
            gc.collect(0)
        return kept

    kept = list(pool.map(work, range(len(x))))
    expected = np.arange(100, dtype="int32").repeat(2).reshape(100, 2)
    assert_equal(lazy_row, expected[3])
    for view in kept:
        assert_equal(view, expected.T[:, ::-1])


def test_threads_share_the_caches_and_the_choice_of_stream(pool):
    device = mx.default_device()

    def work(seed):
        rng = np.random.default_rng(seed)
        dtype = ["float64", "int16", "complex64", "uint64"][seed % 4]
        values, index = rng.integers(0, 9, 300).astype(dtype), rng.integers(0, 300, 500)
        x = xp.asarray(values)
        assert_equal(x[xp.asarray(index)] * 2, values[index] * 2)
        assert_equal(x[x != 3], values[values != 3])
        assert_equal(x.at[index].add(1), values + np.bincount(index, minlength=300).astype(dtype))

    list(pool.map(work, range(40)))
    assert mx.default_device() == device


def is_locked(pool):
    return not pool.submit(lambda: LOCK.acquire(blocking=False) and not LOCK.release()).result()


TRANSFORMS = {
    "grad": lambda f, x: xp.grad(f)(x),
    "vjp": lambda f, x: xp.vjp(f, [x], [x[0]]),
    "jvp": lambda f, x: xp.jvp(f, [x], [x]),
    "vmap": lambda f, x: xp.vmap(f)(x),
}


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_no_thread_evaluates_while_a_transform_walks_its_graph(pool, name, dtype):
    seen = []

    def noting(result):
        seen.append(is_locked(pool))
        return result

    same = mx.custom_function(lambda x: x)
    same.vjp(lambda x, cotangent, output: noting(cotangent))
    same.jvp(lambda x, tangent: noting(tangent))
    same.vmap(lambda x, axis: noting((x, axis)))

    def function(x):
        with mx.stream(mx.cpu):
            return noting(same(x.sum()))

    TRANSFORMS[name](function, xp.ones(2, dtype=dtype))
    assert (seen, is_locked(pool)) == ([False, True], False)


@pytest.mark.compiles
def test_a_function_under_compile_may_wait_for_a_thread(pool):
    assert xp.compile(lambda x: x + pool.submit(lambda: int(xp.sum(xp.arange(3)))).result(10))(xp.ones(())) == 4


class Deferred:
    """Like a Dask array, it has threads compute its values."""

    def __init__(self, pool):
        self.pool = pool

    def __array__(self, dtype=None, copy=None):
        return self.pool.submit(lambda: np.array(xp.arange(2)[::-1], dtype)).result(timeout=10)


@pytest.mark.parametrize(
    "use",
    [lambda x, d: xp.asarray(d), lambda x, d: xp.asarray([d, d]), lambda x, d: xp.add(x, d), lambda x, d: x[d],
     lambda x, d: xp.take(x, d), lambda x, d: x.at[d].add(d), lambda x, d: write(x, ..., d),
     lambda x, d: write(x, (..., d), d), lambda x, d: xp.put(x, d, d) or x, lambda x, d: xp.copyto(x, d) or x],
)  # fmt: skip
def test_an_argument_may_wait_for_threads_that_use_our_arrays(pool, use):
    assert_equal(use(xp.asarray([5, 6]), Deferred(pool)), np.array(use(xp.asarray([5, 6]), np.array([1, 0]))))


def output_of(program, tmp_path):
    script = tmp_path / "program.py"
    script.write_text(textwrap.dedent(program))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.subprocess
def test_a_program_that_leaves_threads_running_exits_cleanly(tmp_path):
    program = """
        import threading, time
        from concurrent.futures import ThreadPoolExecutor
        import mlxidx as xp

        def forever():
            while True:
                float(xp.sum(xp.ones(50_000) * 2))

        for _ in range(3):
            threading.Thread(target=forever, daemon=True).start()
        pool = ThreadPoolExecutor(8)  # Like Dask's, it is never shut down.
        print(sum(pool.map(lambda _: int((xp.arange(4) + 1)[xp.asarray([1, 0])][0]), range(40))))
    """
    for _ in range(3):  # The abort that this guards against is a race.
        assert output_of(program, tmp_path) == "80"


@pytest.mark.subprocess
@pytest.mark.compiles
def test_a_program_whose_pool_has_run_a_compiled_function_exits_cleanly(tmp_path):
    program = """
        from concurrent.futures import ThreadPoolExecutor
        import mlxidx as xp

        pool, step = ThreadPoolExecutor(1), xp.compile(lambda x: x + 1)
        print(pool.submit(lambda: step(xp.ones(1)).tolist()).result())
    """
    for _ in range(3):  # This abort is a race too.
        assert output_of(program, tmp_path) == "[2.0]"


@pytest.mark.skipif(sys.platform != "linux", reason="counts the threads in /proc")
@pytest.mark.parametrize(
    "request_",
    [lambda x: float(xp.sum(xp.arange(10.0))), lambda x: (x + x).tolist(), lambda x: x[1:][0].item(), np.asarray,
     lambda x: x[xp.asarray([0])].tolist(), lambda x: x.at[x].add(x).tolist(), lambda x: x.astype("f8").item(0)],
)  # fmt: skip
def test_a_thread_for_each_request_leaves_no_thread_behind(request_):
    def threads_after(requests):
        for _ in range(requests):
            worker = threading.Thread(target=request_, args=[xp.arange(3) * 1])
            worker.start()
            worker.join()
        return len(os.listdir("/proc/self/task"))

    before = threads_after(3)
    assert threads_after(30) < before + 10


@pytest.mark.subprocess
def test_processes_get_lazy_arrays_and_a_forked_child_names_spawn(tmp_path):
    program = """
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        import mlxidx as xp

        def total(row):
            return row.sum() * 2

        if __name__ == "__main__":
            x = xp.reshape(xp.arange(4), (2, 2))
            spawn = multiprocessing.get_context("spawn")
            queue = spawn.Queue()
            queue.put(x + 1)
            print(queue.get(timeout=60).tolist())
            with ProcessPoolExecutor(1, spawn) as pool:
                print([int(result) for result in pool.map(total, x)])
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                print("spawn" in str(pool.submit(xp.arange, 3).exception(timeout=60)))
    """
    assert output_of(program, tmp_path).splitlines() == ["[[1, 2], [3, 4]]", "[2, 10]", "True"]


@on_linux
@pytest.mark.subprocess
def test_a_child_that_was_forked_after_an_unseen_evaluation_works_unless_there_is_a_gpu(tmp_path):
    program = """
        import os, signal
        import mlx.core as mx
        import mlxidx as xp

        mx.set_default_device(mx.cpu)
        mx.sum(xp.ones(2)).item()
        if not os.fork():
            signal.alarm(60)
            try:
                print((xp.ones(2) + 1).tolist(), flush=True)
            except RuntimeError as error:
                print("spawn" in str(error), flush=True)
            os._exit(0)
        os.wait()
    """
    assert output_of(program, tmp_path) == ("True" if GPU else "[2.0, 2.0]")


@on_linux
@pytest.mark.subprocess
def test_a_child_of_a_process_with_a_gpu_is_refused_before_it_makes_or_reads_an_array(tmp_path):
    """CUDA's memory is not mapped in the child. Most of these calls evaluate nothing."""
    program = f"""
        import os, pickle, sys
        import numpy as np
        if not {bool(GPU)}:
            sys.path.insert(0, {str(Path(__file__).parents[1])!r})
            os.environ["MLXIDX_KERNELS"] = "0"
            from metal_host import simulation
            simulation.install()
        import mlxidx as xp

        x = xp.asarray([1.0, 2.0])
        saved = pickle.dumps(x)
        for _ in range(40):
            x.sum(0)
        uses = ["xp.arange(3)", "xp.asarray([1])", "x + 1", "-x", "x.sum(0)", "x[0]", "x.__setitem__(0, 1)",
                "xp.take(x, [0])", "pickle.loads(saved)", "x.tolist()", "x.item(0)", "repr(x)", "np.asarray(x)"]
        if not os.fork():
            for use in uses:
                try:
                    eval(use)
                    print(use)
                except RuntimeError as error:
                    assert "spawn" in str(error)
            print("refused", flush=True)
            os._exit(0)
        os.wait()
        print((x + 1).tolist())
    """
    assert output_of(program, tmp_path).splitlines() == ["refused", "[2.0, 3.0]"]


def test_a_thread_keeps_the_stream_that_it_chose():
    def work():
        with mx.stream(chosen := mx.new_stream(mx.cpu)):
            return float(xp.sum(xp.ones(2))), mx.default_stream(mx.cpu) == chosen

    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(work).result() == (2, True)
