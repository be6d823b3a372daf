"""The kernels that sort, select and search, against NumPy at their edges. On the CPU the same calls test the twins.

test_metal.py runs this file on the Metal source, under the sanitizers.
"""

import os

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal, assert_same_bits, host, random_bits
from support.ordering import assert_partitioned, stable_order, tied

import mlxidx as xp
from mlxidx._indexing import facts
from mlxidx._kernels import float64, launch, radix, sorting
from mlxidx._mlx import threads, tracing
from mlxidx._mlx.tracing import is_traced
from mlxidx._ops.ordering import kernels, numpy_cpu, sets

# The host runs one thread at a time, so it gets each size of word and each kind of order once, and short tiles.
ON_HOST = bool(os.environ.get("MLXIDX_TEST_METAL"))
DTYPES = ["int8", "float16", "float32", "int64", "float64"]
DTYPES += [] if ON_HOST else ["bool", "uint8", "int16", "uint16", "int32", "uint32", "uint64", "complex64"]
TILE = 512 if ON_HOST else 4096

every_dtype = pytest.mark.parametrize("dtype", DTYPES)


@pytest.fixture(autouse=True)
def always_kernels(monkeypatch):
    for module, name in (kernels, "LONG_ROW"), (float64, "LEAST"):
        monkeypatch.setattr(module, name, 0)
    monkeypatch.setattr(kernels, "is_comparable", lambda _: False)
    monkeypatch.setattr(radix, "_SHARES", 2)
    if ON_HOST:
        # The host cannot compile, and so every array looks traced.
        monkeypatch.setattr(kernels, "may_be_traced", is_traced)
        monkeypatch.setattr(radix, "_PER_THREAD", {4: 2, 8: 2})
        monkeypatch.setattr(sorting, "_SORTED_PER_THREAD", 2)
        monkeypatch.setattr(sorting, "SHORT_ROW", TILE)
        monkeypatch.setattr(sorting, "FEW_KEPT", TILE // 2)


def mixed(rng, shape, dtype):
    """Random bits, with NaN payloads and subnormals, among many ties."""
    return np.where(rng.random(shape) < 0.5, random_bits(rng, shape, dtype), tied(shape, dtype))


def shifted(values):
    """`values` as a slice that starts one item into its buffer."""
    return xp.asarray(np.concatenate([values.ravel()[:1], values.ravel()]))[1:].reshape(values.shape)


def assert_sorts(values, axis=-1, descending=False):
    order, x = stable_order(values, axis, descending), shifted(values)
    assert_equal(xp.argsort(x, axis, descending=descending), order)
    assert_same_bits(xp.sort(x, axis, descending=descending), np.take_along_axis(values, order, axis))


@every_dtype
def test_short_rows_are_sorted_in_one_launch(rng, dtype):
    for turn, shape in enumerate([(1,), (7,), (300, 2), (9, 65), (2, sorting.SHORT_ROW)]):
        assert_sorts(mixed(rng, shape, dtype), descending=turn % 2)


@every_dtype
def test_long_rows_are_sorted_by_digits(rng, dtype):
    assert_sorts(mixed(rng, (2 * TILE + 1,), dtype))
    if not ON_HOST or dtype == "float16":
        assert_sorts(mixed(rng, (TILE + 7, 3), dtype), 0, descending=True)


def test_the_counts_of_many_shares_are_added_up(rng, monkeypatch):
    monkeypatch.setattr(radix, "_SHARES", 1024)
    values = mixed(rng, (11 * TILE if ON_HOST else 300 * TILE + 5,), "int8")
    assert_equal(xp.argsort(xp.asarray(values)), stable_order(values))


@pytest.mark.parametrize(
    ("low", "span"),
    [(5, 1), (-100, 256), (-128, 256), (-2, 2), (0, 2**16), (2**40, 257), (-(2**63), 2**17), (2**63 - 9, 9)],
)
def test_digits_that_the_range_rules_out_are_skipped(rng, low, span):
    values = low + rng.integers(0, span, TILE + 1)
    values[:2] = low + span - 1, low
    for descending in False, True:
        order = stable_order(values, descending=descending)
        assert_equal(xp.argsort(mx.array(values), descending=descending), order)
    facts.value_range(known := xp.asarray(values))
    assert_equal(xp.sort(known, descending=True), values[order])


@every_dtype
def test_the_first_few_are_selected_by_tiles(rng, dtype):
    for shape, k, mode in ((2, 4099), 5, "largest"), ((9000,), sorting.FEW_KEPT, "smallest"), ((40, 9), 2, "largest"):
        for values in mixed(rng, shape, dtype), random_bits(rng, shape, dtype):
            order = stable_order(values, descending=mode == "largest")[..., :k]
            found, indices = xp.top_k(shifted(values), k, mode=mode)
            assert_equal(indices, order)
            assert_same_bits(found, np.take_along_axis(values, order, -1))


def test_nan_is_selected_only_when_nothing_else_is_left():
    values = np.full(4100, np.nan, np.float32)
    values[[7, 4098]] = -np.inf, 1
    assert_equal(xp.top_k(xp.asarray(values), 6)[1], [4098, 7, 0, 1, 2, 3])


@every_dtype
def test_long_rows_are_partitioned_by_digits(rng, dtype):
    values = mixed(rng, (2, TILE + 30), dtype)
    for kth, descending in (TILE // 3, False), (-1, True):
        x = shifted(values)
        assert_partitioned(host(xp.partition(x, kth, descending=descending)), values, kth, -1, descending)
    assert_partitioned(np.take_along_axis(values, host(xp.argpartition(x, 9)), 1), values, 9)


@pytest.mark.parametrize("k", [TILE // 2 + 1, TILE + 9])
def test_many_are_selected_and_then_sorted(rng, k):
    values = mixed(rng, (2, TILE + 30), "float16")
    order = stable_order(values, descending=True)[:, :k]
    found, indices = xp.top_k(xp.asarray(values), k)
    assert_equal(indices, order)
    assert_same_bits(found, np.take_along_axis(values, order, 1))


@every_dtype
def test_the_first_extreme_of_long_rows_is_found(rng, dtype):
    for shape, axis in ((9001,), None), ((300, 3), 0), ((5, 6), 1):
        values = mixed(rng, shape, dtype)
        for x in values, np.where(np.isnan(values), values.dtype.type(1), values), np.ones_like(values):
            assert_equal(xp.argmax(shifted(x), axis), np.argmax(x, axis))
            assert_equal(xp.argmin(shifted(x), axis, keepdims=True), np.argmin(x, axis, keepdims=True))


@pytest.mark.filterwarnings("ignore:invalid value")
@every_dtype
def test_sorted_values_are_searched_and_told_apart(rng, dtype):
    table, values = np.sort(mixed(rng, (200,), dtype), stable=True), mixed(rng, (3, 100), dtype)
    with np.errstate(invalid="ignore"):
        for side in "left", "right":
            assert_equal(xp.searchsorted(shifted(table), shifted(values), side), np.searchsorted(table, values, side))
        assert_equal(xp.searchsorted(xp.asarray(table[:1]), xp.asarray(table[0])), 0)
        assert_equal(xp.isin(xp.asarray(values), xp.asarray(table)), (values[..., None] == table).any(-1))
        expected = np.unique(values, True, True, True, equal_nan=False)
    for result, wanted in zip(xp.unique_all(xp.asarray(values)), expected, strict=True):
        assert_equal(result, wanted)
    assert_equal(xp.unique_values(xp.asarray(values)), expected[0])


@pytest.mark.parametrize("name", ["unique_values", "unique_counts", "unique_all"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_distinct_values_wait_for_their_count_and_for_the_bits_of_float64(rng, monkeypatch, name, dtype):
    values, waits, evaluate = rng.integers(0, 40, 99).astype(dtype), [], threads.evaluate
    x = -xp.asarray(values)
    for module in (tracing, kernels, sets) * ON_HOST:
        monkeypatch.setattr(module, "may_be_traced", lambda *_: False)
    monkeypatch.setattr(float64, "_HAS_DEVICE_MEMORY", True)

    def counted(*trees):
        waits.append(any(isinstance(x, mx.array) and not tracing.is_evaluated(x) for x in trees))
        evaluate(*trees)

    monkeypatch.setattr(threads, "evaluate", counted)
    found = getattr(xp, name)(x)
    assert sum(waits) <= 1 + (dtype == "float64" and launch.enabled())
    assert_same_bits(found if name == "unique_values" else found.values, np.unique(-values))


def test_distinct_values_have_the_derivatives_of_their_first_places():
    for dtype in "float32", "float64":
        x, expected = xp.asarray([3, 1, 3, 2, 1], dtype=dtype), np.array([6, 2, 0, 4, 0], dtype)
        assert_equal(xp.grad(lambda x: xp.sum(xp.unique_values(x) ** 2))(x), expected)
        assert_equal(xp.grad(lambda x: xp.sum(xp.unique_counts(x).values ** 2))(x), expected)
        with pytest.raises(ValueError, match="pass size= to a unique"):
            xp.vmap(xp.unique_values)(x[None])


AFTER_AN_INNER_GRADIENT = {
    "sort": (lambda a: xp.sort(a)[:2], [1, 0, 0, 1]),
    "unique": (xp.unique_values, [1, 1, 0, 1]),
    "mask": (lambda a: a[a > 1], [1, 1, 1, 0]),
    "write by mask": (lambda a: a.at[a > 2].set(3 * a[:2]), [4, 3, 0, 1]),
    "where": (lambda a: xp.where(a > 2, a, 0), [0, 1, 1, 0]),
}


@pytest.mark.parametrize("name", AFTER_AN_INNER_GRADIENT)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_evaluated_argument_keeps_its_derivative_after_an_inner_one(monkeypatch, name, dtype):
    monkeypatch.setattr(numpy_cpu, "HOST_SORT_FROM", 0)
    monkeypatch.setattr(kernels, "may_be_traced", tracing.may_be_traced)
    later, expected = AFTER_AN_INNER_GRADIENT[name]

    def outer(x):
        a = x + 1
        xp.grad(lambda b: xp.sum(b * a))(xp.ones_like(a))
        return xp.sum(later(a))

    xp.eval(x := xp.asarray([1, 2, 2, 0], dtype=dtype))
    assert_equal(xp.grad(outer)(x), np.array(expected, dtype))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_subnormal_numbers_are_sorted(dtype):
    x = xp.asarray(np.float32([3e-39, 1e-39, 0, -2e-39, 1]), dtype=dtype)
    assert_equal(xp.argsort(x), [3, 2, 1, 0, 4])
    assert_equal(xp.top_k(x, 2, mode="smallest")[1], [3, 2])
    assert xp.unique_values(x).size == 5


def test_a_batch_is_more_rows(rng):
    values = rng.permutation(3 * (TILE + 1)).reshape(-1, 3).astype(np.int16)
    table = xp.arange(0, 900, 9, dtype=xp.int16)
    for function in [
        *(xp.argsort, xp.sort, xp.argmax, lambda x: xp.top_k(x, 3)[1], lambda x: xp.partition(x, 9)[9]),
        lambda x: xp.searchsorted(table, x),
        lambda x: xp.unique_values(x // 9, size=5),
    ]:
        expected = np.stack([host(function(xp.asarray(column))) for column in values.T])
        assert_equal(xp.vmap(function, 1)(xp.asarray(values)), expected)


def test_where_moves_the_bits_of_float64(rng):
    x, y = mixed(rng, (2, 9, 4), "float64")
    for _ in range(2):
        assert_same_bits(xp.where(x[0] > 0, xp.asarray(x), xp.asarray(y[:, :1])), np.where(x[0] > 0, x, y[:, :1]))
