"""`segment_reduce` and `segment_softmax` against NumPy: the kernel on a GPU and on the host, and else its twin."""

import os

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_close, assert_equal, assert_same_bits, host, random_bits, small_numbers
from support.ordering import tied

import mlxidx as xp
from mlxidx._indexing import grouping
from mlxidx._kernels import float64, launch, radix, segments
from mlxidx._mlx.streams import GPU
from mlxidx._mlx.tracing import is_traced
from mlxidx._ops.ordering import numpy_cpu
from mlxidx._ops.ordering import segments as reductions

ON_HOST = bool(os.environ.get("MLXIDX_TEST_METAL"))
SOME = ["int8", "float16", "float32", "int64", "float64"] if ON_HOST else DTYPES
UFUNCS = {"sum": np.add, "min": np.minimum, "max": np.maximum}


@pytest.fixture(autouse=True)
def always_kernels(monkeypatch):
    monkeypatch.setattr(float64, "LEAST", 0)


def expected(values, ids, size, reduce="sum"):
    kind = values.dtype.kind
    if reduce == "sum":
        start, values = 0, values.astype(np.int64) if kind == "b" else values
    else:
        ends = (
            (-np.inf, np.inf)
            if kind == "f"
            else (0, 1)
            if kind == "b"
            else (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
        )
        start = ends[reduce == "min"]
    result = np.full((size, *values.shape[1:]), start, values.dtype)
    with np.errstate(all="ignore"):
        UFUNCS[reduce].at(result, ids, values)
    return result


def skewed(rng, count, size):
    """Ids of which the first few are crowded, and the last does not occur."""
    return (size ** rng.random(count) - 1).astype(np.int64)


@pytest.mark.parametrize("dtype", SOME)
def test_sums_agree_with_numpy(rng, dtype):
    for count, row in (1, ()), (700, ()), (600, (2, 4)), (300, (17,)):
        ids, rows = skewed(rng, count, 20), rng.integers(-50, 50, count)
        table = (random_bits if "int" in dtype else small_numbers)(rng, (50, *row), dtype)
        x = xp.asarray(np.concatenate([table.ravel()[:1], table.ravel()]))[1:].reshape(table.shape)  # Misaligned.
        assert_equal(xp.segment_reduce(x, ids, 20, rows=rows), expected(table[rows], ids, 20))
        assert_equal(xp.segment_reduce(table[rows], ids, 20), expected(table[rows], ids, 20))


@pytest.mark.parametrize("dtype", [dtype for dtype in SOME if "complex" not in dtype])
@pytest.mark.parametrize("reduce", ["min", "max"])
def test_extremes_agree_with_numpy(rng, dtype, reduce):
    for values in tied((300, 4), dtype), random_bits(rng, (300, 4), dtype):
        ids = skewed(rng, 300, 90)
        assert_equal(xp.segment_reduce(values, ids, 90, reduce=reduce), expected(values, ids, 90, reduce))


@pytest.mark.parametrize("dtype", ["int32", "float16", "float64"])
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_weights_scale_the_entries(rng, dtype, axes):
    table, ids, rows = small_numbers(rng, (9, 2, 4), dtype), skewed(rng, 60, 7), rng.integers(0, 9, 60, np.uint8)
    weights = small_numbers(rng, (60, 2, 4)[:axes], dtype)
    products = table[rows] * weights.reshape(*weights.shape, *[1] * (3 - axes))
    for reduce in "sum", "max":
        result = xp.segment_reduce(table, ids, 7, reduce=reduce, rows=rows, weights=weights)
        assert_equal(result, expected(products, ids, 7, reduce))


@pytest.mark.parametrize(("dtype", "result"), [("int8", "float32"), ("float16", "float16"), ("complex64", "complex64")])
def test_a_mean_is_zero_if_empty_and_does_not_overflow(dtype, result):
    top = 120 if dtype == "int8" else 60_000
    means = xp.segment_reduce(np.array([top, top, 4], dtype), [2, 2, 0], 3, reduce="mean")
    assert_equal(means, np.array([4, 0, top], result))


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
def test_the_cpu_sums_in_blocks(rng, monkeypatch, dtype):
    monkeypatch.setattr(numpy_cpu, "_BLOCK", 50)
    table, weights = small_numbers(rng, (9, 2, 4), dtype), small_numbers(rng, (61, 2), dtype)
    ids, rows = rng.integers(0, 8, 61, np.uint64), rng.integers(0, 10, 61)
    good = (ids < 7) & (rows < 9)
    with mx.stream(mx.cpu):
        result = xp.segment_reduce(table, ids, 7, rows=rows, weights=weights, mode="drop")
        gradient = xp.grad(lambda x: xp.sum(xp.segment_reduce(x, ids, 7, mode="drop")))(xp.ones((61, 3)))
    assert_equal(result, expected(table[rows[good]] * weights[good, :, None], ids[good], 7))
    assert_equal(gradient[:, 0], (ids < 7).astype(np.float32))


def test_long_segments_are_reduced_in_runs(rng, monkeypatch):
    monkeypatch.setattr(radix, "_PER_THREAD", {4: 2, 8: 2} if ON_HOST else radix._PER_THREAD)
    short, long = segments._RUNS
    lengths = [3, short, 2 * short - 3, 0, 2 * long + short + 1, long, long - 1, short + 1, 5]
    ids = np.repeat(np.arange(9), lengths)
    values = random_bits(rng, ids.shape, "int64")
    # The last segment is dropped, and with it the end of the last run.
    assert_equal(xp.segment_reduce(values, ids, 8, mode="drop"), expected(values, ids, 9)[:8])


@pytest.mark.skipif(bool(GPU) and not (ON_HOST or launch.enabled()), reason="a GPU's twin adds floats in any order")
def test_a_sum_and_its_gradient_repeat_bit_for_bit(rng):
    count = 300 if ON_HOST else 200_000
    ids, rows, table = skewed(rng, count, 50), skewed(rng, count, 40), rng.normal(size=(40, 8)).astype(np.float32)
    step = xp.value_and_grad(lambda x, ids: xp.sum(xp.segment_reduce(x, ids, 50, rows=rows) ** 2))
    first, *others = (step(xp.asarray(table), xp.asarray(ids)) for _ in range(3))
    for result in others:
        for part, wanted in zip(result, first, strict=True):
            assert_same_bits(part, host(wanted))
    sums = expected(table.astype(np.float64)[rows], ids, 50)
    assert_close(first[1], expected(2 * sums[ids], rows, 40).astype(np.float32), 1e-2, 1e-3 * np.abs(sums).max())


def test_a_training_step_groups_its_edges_once(monkeypatch):
    built, build = [], grouping._build
    monkeypatch.setattr(grouping, "_build", lambda *args: built.append(1) or build(*args))
    monkeypatch.setattr(reductions, "seems_traced", is_traced)  # To the stand-in for Metal every array seems traced.
    ids, rows = xp.asarray([0, 2, 2]), xp.asarray([1, 1, 0])
    step = xp.grad(lambda x: xp.sum(xp.segment_reduce(xp.segment_reduce(x, ids, 3, rows=rows), ids, 3, rows=rows)))
    for _ in range(2):
        assert step(xp.ones(3)).tolist() == [0, 1, 0]
    assert len(built) == 2 * launch.enabled()


def test_the_grouping_for_the_gradient_is_made_before_any_rule_runs(monkeypatch):
    """Or it would keep its graph, and a compiled step would sort at every call."""
    traced, build = [], grouping._build
    monkeypatch.setattr(grouping, "_build", lambda ids, size: traced.append(is_traced(ids)) or build(ids, size))
    monkeypatch.setattr(reductions, "seems_traced", is_traced)
    ids, rows = xp.asarray([0, 2, 2]), xp.asarray([1, 1, 0])
    assert xp.grad(lambda x: xp.sum(xp.segment_reduce(x, ids, 3, rows=rows)))(xp.ones(3)).tolist() == [1, 2, 0]
    assert traced == [False, False] * launch.enabled()


def test_ids_that_are_written_are_grouped_anew():
    ids, values = xp.asarray([0, 1, 1]), xp.asarray([1.0, 2.0, 4.0])
    assert xp.segment_reduce(values, ids, 2, reduce="mean").tolist() == [1, 3]
    ids[1:][0] = 0
    assert xp.segment_reduce(values, ids, 2, reduce="mean").tolist() == [1.5, 4]
    assert xp.segment_reduce(values, ids, 3).tolist() == [3, 4, 0]


@pytest.mark.parametrize(
    ("mode", "by_ids", "by_rows"),
    [("wrap", [1, 8, 6], [1, 2, 1]), ("clip", [3, 0, 12], [1, 2, 1]), ("drop", [1, 0, 6], [0, 0, 0])],
)
def test_the_mode_says_what_strays_do(mode, by_ids, by_rows):
    values = xp.asarray([1, 2, 4, 8])
    assert xp.segment_reduce(values, [0, -1, 2, 4], 3, mode=mode).tolist() == by_ids
    rows = {"wrap": [4, 5, -8], "clip": [-9, 1, -1], "drop": [4, 9, -5]}[mode]
    assert xp.segment_reduce(values, [0, 1, 2], 3, rows=rows, mode=mode).tolist() == by_rows


@pytest.mark.compiles
@pytest.mark.parametrize("transform", [xp.compile, xp.vmap])
def test_a_bad_id_raises_after_a_transform(transform):
    function = transform(lambda ids: xp.segment_reduce(xp.ones(2), xp.reshape(ids, (2,)), 3))
    assert xp.reshape(function(xp.asarray([[0, -1]])), (3,)).tolist() == [1, 0, 1]
    with pytest.raises(IndexError, match="ids holds 3"):
        function(xp.asarray([[0, 3]]))


def test_a_dropped_entry_has_no_gradient():
    def loss(values, weights):
        return xp.sum(xp.segment_reduce(values, [0, 2], 2, weights=weights, mode="drop"))

    gradients = xp.grad(loss, (0, 1))(xp.asarray([3.0, xp.nan]), xp.asarray([2.0, 5.0]))
    assert [gradient.tolist() for gradient in gradients] == [[2, 0], [3, 0]]


def test_ties_share_the_gradient_of_an_extreme():
    gradient = xp.grad(lambda x: xp.sum(xp.segment_reduce(x, [0, 0, 0, 1], 3, reduce="max")[:2]))
    assert gradient(xp.asarray([2.0, 1.0, 2.0, -xp.inf])).tolist() == [0.5, 0, 0.5, 1]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_softmax_sums_to_one_in_each_segment(rng, dtype):
    values, ids = (1000 + 5 * rng.normal(size=(80, 4))).astype(dtype), skewed(rng, 80, 9)
    values[1] = -np.inf
    powers = np.exp(values.astype(np.float64) - 1000) * (ids < 6)[:, None]
    wanted = powers / np.maximum(expected(powers, ids, 9)[ids], 1e-300)
    assert_close(xp.segment_softmax(values, ids, 6, mode="drop"), wanted.astype(dtype), 1e-4, 1e-30)


def test_empty_input_gives_empty_segments():
    assert_equal(xp.segment_reduce(xp.zeros((0, 2)), [], 3), np.zeros((3, 2), np.float32))
    assert_equal(xp.segment_reduce(xp.ones(4), [], 1, rows=[], reduce="min"), np.float32([np.inf]))
    assert xp.segment_reduce(xp.zeros((2, 0)), [0, 1], 3, reduce="mean").shape == (3, 0)
    assert xp.segment_reduce(xp.ones(2), [0, 1], 0, mode="drop").shape == (0,)
    assert xp.segment_softmax(xp.zeros(0), [], 0).shape == (0,)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.segment_reduce(x, [0, 1, 2], 2), IndexError, "ids holds 2.* size 2"),
        (lambda x: xp.segment_reduce(x, [0, 0, -3], 2), IndexError, "ids holds -3"),
        (lambda x: xp.segment_reduce(x, [0], 2, rows=[3]), IndexError, "rows holds 3.* size 3"),
        (lambda x: xp.segment_reduce(x, [0, 0, 0], 0, mode="clip"), IndexError, "size 0"),
        (lambda x: xp.segment_softmax(x, [0, 1, 5], 2), IndexError, "ids holds 5"),
        (lambda x: xp.segment_reduce(x, [0, 1], 2), ValueError, "2 ids for 3 values"),
        (lambda x: xp.segment_reduce(x, [0, 1], 2, rows=[0]), ValueError, "2 ids for 1 rows"),
        (lambda x: xp.segment_reduce(x, [[0, 1, 1]], 2), ValueError, "one axis"),
        (lambda x: xp.segment_reduce(x, x, 2), TypeError, "integers, not float32"),
        (lambda x: xp.segment_reduce(x[0], [0], 2), ValueError, "0-d"),
        (lambda x: xp.segment_reduce(x, [0, 0, 0], -1), ValueError, "not -1"),
        (lambda x: xp.segment_reduce(x, [0, 0, 0], 1.0), TypeError, "integer"),
        (lambda x: xp.segment_reduce(x, [0, 0, 0], 1, reduce="prod"), ValueError, "'prod'"),
        (lambda x: xp.segment_reduce(x, [0, 0, 0], 1, mode="skip"), ValueError, "'skip'"),
        (lambda x: xp.segment_reduce(x, [0, 0, 0], 1, weights=x[:2]), ValueError, r"\(2,\).*\(3,\)"),
        (lambda x: xp.segment_reduce(x, [0, 0, 0], 1, weights=x * 1j), TypeError, "weights must be real"),
        (lambda x: xp.segment_reduce(x * 1j, [0, 0, 0], 1, reduce="max"), TypeError, "must be real"),
        (lambda x: xp.segment_softmax(np.ones(3, complex), [0, 0, 0], 1), TypeError, "not complex128"),
    ],
)
def test_invalid_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.asarray(mx.ones(3)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_of_two_zeros_the_positive_one_is_the_greater(dtype):
    zeros, ids = np.array([-0.0, 0.0, 0.0, -0.0, -0.0, 0.0], dtype), [0, 0, 1, 1, 2, 3]
    assert_same_bits(xp.segment_reduce(zeros, ids, 4, reduce="max"), np.array([0.0, 0.0, -0.0, 0.0], dtype))
    assert_same_bits(xp.segment_reduce(zeros, ids, 4, reduce="min"), np.array([-0.0, -0.0, -0.0, 0.0], dtype))
