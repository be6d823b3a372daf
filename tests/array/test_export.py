"""What NumPy, and the compiled code behind it, receives from an array."""

import copy

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal, assert_same_bits, random_bits

import mlxidx as xp
from mlxidx._array import export


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_export_has_the_c_type_of_numpys_own_arrays(dtype):
    x = xp.ones((2, 3), dtype=getattr(xp, dtype))
    for exported in np.asarray(x), np.array(x.T), np.from_dlpack(x):
        assert exported.dtype.num == np.dtype(dtype).num


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    """A large array gets memory of its own in another way."""
    if request.param == "large":
        monkeypatch.setattr(export, "COPY_BYTES", 16)


VIEWS = [lambda x: x, lambda x: x.T, lambda x: x[::-1, 1], lambda x: x.reshape(-1)[1:11].reshape(2, 5)[:, 1:]]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("exported", VIEWS)
def test_a_write_to_an_export_reaches_the_array_and_its_views_and_nothing_else(rng, either_size, dtype, exported):
    theirs = random_bits(rng, (3, 4), dtype)
    old, ours = theirs.copy(), xp.asarray(theirs)
    earlier_views, others = [view(ours) for view in VIEWS], [copy.copy(ours), +ours]
    shared = np.asarray(exported(ours))
    later_views = [view(ours) for view in VIEWS]
    others += [ours.copy(), ours[xp.arange(3)], xp.stack([ours])[0], xp.where(True, ours, ours)]
    element = ours[1, 1]
    shared[...] = exported(theirs)[...] = random_bits(rng, shared.shape, dtype)
    for _ in "while it is shared", "afterwards":
        for view, earlier, later in zip(VIEWS, earlier_views, later_views, strict=True):
            assert_same_bits(earlier, view(theirs))
            assert_same_bits(later, view(theirs))
        for other in others:
            assert_same_bits(other, old)
        assert_same_bits(element, old[1, 1])
        shared = None


def test_lazy_results_keep_the_values_of_their_time(either_size):
    x = xp.asarray([1, 2, 3])
    earlier, plain, shared = x * 10, mx.multiply(x, 10), np.asarray(x)
    between = -x, x * 100, x.sum(), x[x > 0]
    shared[0] = 7
    assert (earlier.tolist(), plain.tolist(), x.tolist()) == ([10, 20, 30], [10, 20, 30], [7, 2, 3])
    assert [y.tolist() for y in between] == [[-1, -2, -3], [100, 200, 300], 6, [1, 2, 3]]
    assert mx.sum(x).item() == 12


@pytest.mark.parametrize("dtype", ["int32", "float64", "complex128"])
def test_an_update_parts_the_array_from_its_exports(either_size, dtype):
    x = xp.zeros((2, 3), dtype=dtype)
    row, first, second = x[1], np.asarray(x), np.asarray(x[1])
    second[0] = 1
    row[1] = 2
    first[1, 2] = 3
    assert (x.tolist(), row.tolist(), second.tolist()) == ([[0, 0, 0], [1, 2, 0]], [1, 2, 0], [1, 0, 3])
    assert type(x) in (xp.Array, xp.Complex128Array)


@pytest.mark.parametrize("make", [lambda: xp.meshgrid(xp.arange(3), xp.arange(3))[0], lambda: xp.eye(3).T + 1])
def test_an_array_with_another_layout_in_mlx_is_written_entry_by_entry(either_size, make):
    x, expected = make(), np.array(make())
    np.asarray(x)[0, 1] = expected[0, 1] = 9
    assert_equal(x, expected)


def test_an_export_that_could_not_write_through_is_read_only():
    x = xp.ones((2, 2))
    z = x.astype(xp.complex128)
    for source in xp.broadcast_to(x, (3, 2, 2)), x.diagonal(), z.diagonal(), x.astype(xp.bfloat16):
        with pytest.raises(ValueError, match="read-only"):
            np.asarray(source)[0] = 0


def test_an_export_under_grad_is_read_only_and_leaves_the_gradient():
    def loss(x):
        assert not np.asarray(x).flags.writeable
        return xp.sum(x * x)

    assert_equal(xp.grad(loss)(xp.ones(2)), np.full(2, 2, "float32"))


def test_a_large_array_that_nothing_else_holds_is_exported_without_a_copy():
    x = xp.zeros((2**10, 2**9)) + 1
    mx.eval(x)
    mx.synchronize()
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    for i in range(5):
        x[i] = np.asarray(x[i]) * 2
    assert np.asarray(x)[:6, 0].tolist() == [2, 2, 2, 2, 2, 1]
    assert mx.get_peak_memory() - before < x.nbytes // 4


def test_an_export_is_current_after_ctrl_c_cut_a_parting_short(monkeypatch):
    x, switch = xp.zeros(2), export._switch
    old = np.asarray(x)

    def interrupted(*args):
        switch(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(export, "_switch", interrupted)
        x[0] = 1
    x[1] = 2
    assert (np.asarray(x).tolist(), x.tolist(), old.tolist()) == ([0, 2], [0, 2], [0, 0])


@pytest.mark.parametrize("dtype", ["int32", "float64"])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[1:]])
@pytest.mark.parametrize("key", [[3, 1], ([0, 2], [1, 1]), (slice(2), [4]), []])
def test_a_few_entries_of_a_large_exported_array_are_read_without_a_copy_of_it(dtype, view, key):
    theirs = np.arange(2**19, dtype=dtype).reshape(-1, 64)
    x = xp.asarray(theirs)
    shared = np.asarray(x)
    mx.synchronize()
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    found = view(x)[key]
    shared[...] = -1
    assert_equal(found, view(theirs)[key])
    assert mx.get_peak_memory() - before < x.nbytes // 4


def test_exports_of_different_views_each_reach_their_own(either_size):
    x = xp.zeros((3, 2))
    rows, column = list(x), x[:, 0]
    first = np.asarray(rows[0])
    doubled = rows[2] * 2, column * 2
    last = np.asarray(rows[2])
    first[0], last[0] = 1, 3
    assert [y.tolist() for y in (*rows, column, *doubled)] == [[1, 0], [0, 0], [3, 0], [1, 0, 3], [0, 0], [0, 0, 0]]
    rows[1][0] = 2
    last[0] = 9
    assert x[:, 0].tolist() == column.tolist() == [row[0].item() for row in rows] == [1, 2, 3]
