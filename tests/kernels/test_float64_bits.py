"""Indexing of float64, which a GPU does on the bits, and reductions by an index array's grouping."""

import io

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal, assert_same_bits, random_bits, small_numbers
from support.routes import forced

import mlxidx as xp
from mlxidx._indexing import grouping
from mlxidx._kernels import float64, launch
from mlxidx._mlx import streams

INDEX = np.array([3, 0, 3, 3, 1, 0])
KEYS = [
    INDEX,
    INDEX - 4,
    np.s_[:, INDEX],
    np.s_[INDEX, INDEX[::-1]],
    np.s_[INDEX[:, None], :, [0, 2]],
    np.s_[1:, ::2, [1]],
]
UFUNCS = {"add": np.add, "min": np.minimum, "max": np.maximum}


@pytest.fixture
def taken(monkeypatch):
    """The routes that are chosen, with no float64 too small for the GPU."""
    monkeypatch.setattr(float64, "LEAST", 1)
    with forced() as routes:
        yield routes


@pytest.mark.parametrize("key", KEYS)
def test_keys_move_every_bit(rng, taken, key):
    x = random_bits(rng, (5, 4, 4), "float64").T
    values, expected = random_bits(rng, x[key].shape, "float64"), x.copy()
    expected[key] = values
    assert_same_bits(xp.asarray(x.T).T[key], x[key])
    assert_same_bits(xp.asarray(x).at[key].set(values), expected)
    assert ("bits" in taken) == launch.enabled()


def test_masks_diagonals_and_modes_move_every_bit(rng, taken):
    x, mask = random_bits(rng, (6, 9), "float64"), rng.random((6, 9)) < 0.4
    assert_same_bits(xp.asarray(x)[mask], x[mask])
    for values in random_bits(rng, (mask.sum(),), "float64"), -0.0:
        expected = x.copy()
        expected[mask] = values
        assert_same_bits(xp.asarray(x).at[mask].set(values), expected)
    assert_same_bits(xp.diag(xp.asarray(x[0]), -2), np.diag(x[0], -2))
    assert_same_bits(xp.take(xp.asarray(x[0]), [1, 9], mode="fill", fill_value=0.1), [x[0, 1], 0.1])
    assert_same_bits(xp.take(xp.asarray(x[0]), [1, 9], mode="wrap"), x[0, [1, 0]])


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("operation", UFUNCS)
def test_reductions_by_index_are_numpys(rng, taken, key, operation):
    """Short segments are added in NumPy's order, so even the rounding agrees."""
    x = rng.normal(size=(4, 4, 4)) if launch.enabled() else small_numbers(rng, (4, 4, 4), "float64")
    x[2, 2], x[3, 3, 1] = -0.0, np.nan
    for values in (
        rng.normal(size=x[key].shape) if launch.enabled() else small_numbers(rng, x[key].shape, "float64"),
        0.5,
    ):
        expected = x.copy()
        with np.errstate(invalid="ignore"):
            UFUNCS[operation].at(expected, key, values)
        assert_equal(getattr(xp.asarray(x).at[key], operation)(values), expected)
    assert ("grouped" in taken) == launch.enabled()


def test_a_dropped_entry_adds_nothing_and_the_rest_keeps_its_bits(taken):
    x = xp.asarray(np.array([-0.0, 1.0, 5e-324]))
    assert_same_bits(x.at[[1, 3, -9, 1]].add([2**-52, 7, 7, 2**-52], mode="drop"), [-0.0, 1 + 2**-51, 5e-324])


def test_a_view_of_integers_that_the_gpu_has_made_is_read(rng, taken):
    values = rng.normal(size=9)
    for call in xp.sort, xp.diag, lambda x: x[INDEX], lambda x: x.at[INDEX].add(x[:6]):
        xp.eval(bits := xp.asarray(values.view(np.int64)) + 0)
        assert_same_bits(call(bits.view(xp.float64)), call(xp.asarray(values)))


def test_float64_has_its_derivatives(taken):
    x = xp.asarray(np.array([0.1, 0.2, 0.3, 0.4]))
    assert_equal(xp.grad(lambda x: xp.sum(x[INDEX]))(x), [2.0, 1.0, 0.0, 3.0])
    assert_equal(xp.grad(lambda x: xp.sum(xp.diag(x[x > 0.15])) + xp.sum(xp.where(x > 0.35, x, 0)))(x), [0.0, 1, 1, 2])
    assert_equal(xp.grad(lambda x: x.at[INDEX].add(x[INDEX]).at[[2]].max(x[:1]).sum())(x), [3.0, 2.0, 1.0, 4.0])
    assert_equal(xp.vmap(lambda i: x[i])(xp.asarray([[0], [3]])), [[0.1], [0.4]])


def test_sums_of_rows_and_gradients_of_take_share_one_grouping(rng, monkeypatch):
    built, build = [], grouping._build
    monkeypatch.setattr(grouping, "_build", lambda *args: built.append(1) or build(*args))
    x, values, ids = small_numbers(rng, (4, 18), "float32"), small_numbers(rng, (6, 18), "float32"), xp.asarray(INDEX)
    sums = np.zeros_like(x)
    np.add.at(sums, INDEX, values)
    with forced("ordered", "kernel", ORDERED=0):
        assert_equal(xp.asarray(x).at[ids].add(values), x + sums)
        assert_equal(xp.grad(lambda x: xp.sum(xp.take(x, ids, axis=0) * xp.asarray(values)))(xp.asarray(x)), sums)
    assert len(built) == launch.enabled()


HANDED_OVER = {
    "key": lambda m, x, i: x[i.T],
    "where": lambda m, x, i: m.where((i > 1).reshape(-1)[:1], x, -x),
    "mask": lambda m, x, i: x[x > 0],
    "searchsorted": lambda m, x, i: m.searchsorted(m.sort(x[0]), x),
    "unique": lambda m, x, i: m.unique(x, return_index=True)[1],
    "bincount": lambda m, x, i: m.bincount(i.reshape(-1), x[:, :2].reshape(-1)),
}


@pytest.mark.parametrize("name", HANDED_OVER)
def test_with_device_memory_the_gpu_is_handed_nothing_lazy(rng, taken, monkeypatch, name):
    on_gpu, graphs = streams.on_gpu, []

    def watched(function, *args, **kwargs):
        if args:
            mx.export_to_dot(text := io.StringIO(), *(a for a in (*args, *kwargs.values()) if isinstance(a, mx.array)))
            graphs.append(text.getvalue())
        return on_gpu(function, *args, **kwargs)

    monkeypatch.setattr(float64, "_HAS_DEVICE_MEMORY", True)
    monkeypatch.setattr(streams, "on_gpu", watched)
    x, index = small_numbers(rng, (5, 4), "float64"), rng.integers(0, 5, (5, 2))
    assert_equal(HANDED_OVER[name](xp, xp.asarray(x), xp.asarray(index)), HANDED_OVER[name](np, x, index))
    assert bool(graphs) == launch.enabled()
    assert not any("->" in graph for graph in graphs)


@pytest.mark.parametrize("transform", [lambda f: f, xp.vmap, pytest.param(xp.compile, marks=pytest.mark.compiles)])
def test_indices_that_the_gpu_has_made_go_back_to_it(rng, taken, monkeypatch, transform):
    monkeypatch.setattr(float64, "_HAS_DEVICE_MEMORY", True)
    x, index = small_numbers(rng, (3, 9), "float64"), rng.integers(0, 9, (3, 2, 8))
    mx.eval(made := xp.asarray(index - 1) + 1)

    def weighted(x, index):
        return xp.sum(x[..., index.mT] * 2)

    gradient = transform(xp.grad(weighted))(xp.asarray(x), made)
    counts = np.stack([np.bincount(row.ravel(), minlength=9) for row in index])
    assert_equal(gradient, 2.0 * np.broadcast_to(counts if transform is xp.vmap else counts.sum(0), x.shape))


def test_indices_of_float64_can_follow_their_values_to_the_gpu(rng, taken):
    x = rng.standard_normal((9, 3))
    values, indices = xp.top_k(xp.asarray(x), 4, axis=0)
    mx.eval(values)
    assert_equal(indices + 1, np.argsort(-x, 0)[:4] + 1)
