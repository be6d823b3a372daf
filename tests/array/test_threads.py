"""What other threads can read and write, and the error where MLX does not let them."""

import copy
import gc
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal

import mlxidx as xp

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
def test_a_lazy_array_of_the_main_thread_names_the_remedy_and_stays_whole(pool, use):
    x = xp.arange(4) + 1
    with pytest.raises(RuntimeError, match=r"call mx.eval\(x\) on that thread"):
        pool.submit(USES[use], x).result()
    assert_equal(x, np.arange(4) + 1)
    assert_equal(pool.submit(lambda: x * 2).result(), [2, 4, 6, 8])


@pytest.mark.parametrize("use", USES)
def test_an_evaluated_array_serves_any_thread_and_so_does_the_result(pool, use):
    x, twin = xp.arange(4) + 1, xp.arange(4) + 1
    mx.eval(x)
    assert repr(pool.submit(USES[use], x).result()) == repr(USES[use](twin))
    assert_equal(x, np.asarray(twin))


def test_a_worker_knows_that_grad_is_tracing(pool):
    def gradient():
        return xp.grad(lambda y: xp.sum(xp.abs(xp.astype(y, xp.complex128))))(xp.ones(2))

    with pytest.raises(TypeError, match="cannot trace"):
        pool.submit(gradient).result()


def test_many_threads_may_try_one_lazy_array(pool):
    for size in range(1, 60):
        x = xp.cumulative_sum(xp.ones(size * 1000, dtype=xp.int32) * 2)
        for future in [pool.submit(np.asarray, x) for _ in range(WORKERS)]:
            with pytest.raises(RuntimeError, match="still lazy"):
                future.result()
        assert int(x[-1]) == size * 2000


def test_the_main_thread_may_evaluate_an_array_while_others_try_it(pool):
    start = threading.Barrier(3)

    def attempt(x):
        start.wait()
        for use in [np.asarray, xp.negative] * 3:
            try:
                use(x)
            except RuntimeError as error:
                assert "still lazy" in str(error)

    for _ in range(500):
        x = xp.ones(1000)
        for _ in range(30):
            x = x + 1
        futures = [pool.submit(attempt, x) for _ in range(2)]
        start.wait()
        assert_equal(x, np.full(1000, 31, "float32"))
        for future in futures:
            future.result()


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


@pytest.mark.subprocess
def test_a_program_that_leaves_the_pool_running_exits_cleanly():
    program = """
from concurrent.futures import ThreadPoolExecutor
import mlxidx as xp
pool = ThreadPoolExecutor(8)  # Like Dask's, it is never shut down.
print(sum(pool.map(lambda _: int((xp.arange(4) + 1)[xp.asarray([1, 0])][0]), range(40))))
"""
    for _ in range(3):  # The abort that this guards against is a race.
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stdout) == (0, "80\n"), done.stderr
