"""Our arrays as the chunks of a Dask array, on Dask's default pool of threads."""

import numpy as np
import pytest
from support.helpers import assert_close, assert_equal, small_numbers

import mlxidx as xp

da = pytest.importorskip("dask.array")
pytest.importorskip("numpy", minversion="2.4", reason="Dask reads our dtypes through __numpy_dtype__")

PROGRAMS = {
    "elementwise": lambda x: da.exp(x) * x + 1,
    "sum": lambda x: x.sum(axis=0),
    "mean": lambda x: x.mean(),
    "std": lambda x: x.std(axis=1),
    "max": lambda x: x.max(axis=1),
    "cumsum": lambda x: x.cumsum(axis=0),
    "matmul": lambda x: x.T @ x,
    "tensordot": lambda x: da.tensordot(x, x, axes=(0, 0)),
    "slice": lambda x: x[1:7, ::2],
    "take": lambda x: x[[5, 1, 2]],
    "mask": lambda x: x[x > 0],
    "row mask": lambda x: x[x[:, 0] > 0],
    "where": lambda x: da.where(x > 0, x, 0),
    "rechunk": lambda x: x.rechunk((2, 6)),
    "reshape": lambda x: x.reshape(48),
    "astype": lambda x: x.astype(np.int64),
    "concatenate": lambda x: da.concatenate([x, x]),
    "stack": lambda x: da.stack([x, x]),
    "map_blocks": lambda x: x.map_blocks(lambda block: block * 2),
    "map_overlap": lambda x: x.map_overlap(lambda block: block + np.roll(block, 1, 0), depth=1, boundary="reflect"),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_on_a_lazy_array_gives_numpys_answer(rng, name, dtype):
    values = small_numbers(rng, (8, 6), dtype)
    lazy = xp.asarray(values - 1) + 1
    result, expected = (PROGRAMS[name](da.from_array(x, chunks=(4, 3))).compute() for x in (lazy, values))
    assert_close(result, expected)


def test_chunks_made_on_the_pool_are_read_by_other_threads():
    ids = da.arange(2**62, 2**62 + 64, chunks=4, dtype=np.int64).map_blocks(xp.asarray)
    assert_equal((ids[::-1] - ids).compute(num_workers=4), np.arange(63, -64, -2))


def test_a_task_may_use_a_lazy_array_of_the_main_thread():
    table = xp.arange(8) * 10
    ids = da.from_array(xp.asarray([7, 0, 3, 3]), chunks=2)
    assert_equal(ids.map_blocks(lambda block: xp.take(table, block)).compute(), [70, 0, 30, 30])


def test_a_later_write_does_not_reach_the_graph():
    x = xp.arange(4)
    doubled = da.from_array(x, chunks=2) * 2
    x[0] = 9
    assert_equal(doubled.compute(), [0, 2, 4, 6])


def test_a_lazy_array_that_dask_does_not_hash_is_read_by_its_threads():
    assert_equal(da.from_array(xp.arange(4) + 1, chunks=2, name=False).sum().compute(), 10)


def test_a_lazy_array_hidden_from_dask_is_read_by_its_threads():
    hidden = {}
    doubled = da.from_array(xp.arange(4), chunks=1).map_blocks(
        lambda block: block * hidden["two"], dtype=np.int64, meta=xp.arange(0)
    )
    hidden["two"] = xp.asarray(1) + 1
    assert_equal(doubled.compute(), [0, 2, 4, 6])


def test_a_dtype_among_the_arguments_is_not_taken_for_a_task():
    def convert(block, how):
        return xp.astype(block, how[0] if isinstance(how, tuple) else how)

    x = da.from_array(xp.arange(4), chunks=2)
    for how in xp.int8, (xp.int8, xp.int16):
        assert_equal(x.map_blocks(convert, how, dtype=xp.int8).compute(), np.arange(4, dtype=np.int8))
        assert_equal(x.map_blocks(convert, how=how, dtype=xp.int8).compute(), np.arange(4, dtype=np.int8))
