"""A write through another library's view of a plain array never reaches an `Array`, nor an index after its check."""

import gc
import operator
import subprocess
import sys
from itertools import product
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest

import mlxidx as xp
from mlxidx._mlx import buffers, exposure, threads
from mlxidx._mlx.streams import GPU

BAD = 10**9
GOOD = [3, 1, 2, 0]
TABLE = np.arange(10, 50, 10)


@pytest.fixture(autouse=True)
def _nothing_lent(monkeypatch):
    exposure.watch()
    before = exposure.EXPOSED.copy()
    monkeypatch.setattr(exposure, "_by_size", {})
    exposure.EXPOSED.clear()
    yield
    exposure.EXPOSED.update({key: entry for key, entry in before.items() if not callable(entry) or entry() is not None})


def by_torch(plain):
    if GPU:
        pytest.skip("a GPU's arrays do not go to PyTorch's CPU by DLPack")
    return pytest.importorskip("torch").from_dlpack(plain)


EXPORTS = {"asarray": np.asarray, "memoryview": memoryview, "torch": by_torch}


def assigned(plain):
    index = xp.zeros(plain.shape, dtype=plain.dtype)
    index[...] = plain
    return index


def replayed(plain):
    for _ in range(2):
        index = _FLAT(plain)
    return index


_FLAT = xp.compile(lambda index: index.reshape(-1))
ADOPTIONS = {
    "asarray": xp.asarray,
    "copy": lambda plain: xp.asarray(plain, copy=True),
    "dtype": lambda plain: xp.asarray(plain, dtype=plain.dtype),
    "from_dlpack": xp.from_dlpack,
    "lazy cut": lambda plain: xp.asarray(mx.reshape(plain, (-1, 2))),
    "reshape": lambda plain: xp.reshape(plain, (-1, 2)),
    "reshaped copy": lambda plain: xp.reshape(plain, (-1, 2), copy=True),
    "flip": xp.flip,
    "broadcast_to": lambda plain: xp.broadcast_to(plain, (2, *plain.shape)),
    "astype": lambda plain: xp.astype(plain, plain.dtype),
    "positive": xp.positive,
    "concat": lambda plain: xp.concat([plain]),
    "list": lambda plain: xp.asarray([plain]),
    "assignment": assigned,
    "returns_arrays": xp.returns_arrays(lambda plain: plain),
    "compile": replayed,
    "vmap": xp.vmap(lambda index: index),
    "grad": lambda plain: xp.value_and_grad(lambda x, index: (x * 2, index))(xp.asarray(1.0), plain)[0][1],
}


def assert_indexes_as_it_shows(index):
    shown = np.array(index.tolist())
    if shown.max() < len(TABLE):
        assert xp.asarray(TABLE)[index].tolist() == TABLE[shown].tolist()
    else:
        with pytest.raises(IndexError, match=str(BAD)):
            xp.asarray(TABLE)[index]


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("is_exported_first", [False, True])
@pytest.mark.parametrize("name", ADOPTIONS)
def test_an_array_made_of_a_plain_one(name, is_exported_first, export):
    plain = mx.array(GOOD)
    shared = EXPORTS[export](plain) if is_exported_first else None
    index = ADOPTIONS[name](plain)
    expected, pending = TABLE[index.tolist()], xp.asarray(TABLE)[index]
    (shared if is_exported_first else EXPORTS[export](plain))[0] = BAD
    assert plain[0].item() == BAD
    assert np.max(index.tolist()) == 3
    assert pending.tolist() == expected.tolist()
    assert_indexes_as_it_shows(index)


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("size", [4, buffers.COPY_BYTES])
@pytest.mark.parametrize("cut", [mx.array, mx.stop_gradient, lambda a: mx.reshape(a, (-1,)), lambda a: mx.array(a)[1:]])
def test_a_plain_array_cut_from_an_index(cut, size, export):
    index = xp.arange(size) % 4
    pending, plain = xp.asarray(TABLE)[index], cut(index)
    EXPORTS[export](plain)[0] = BAD
    assert (plain[0].item(), int(index.max())) == (BAD, 3)
    assert np.array_equal(pending, TABLE[np.arange(size) % 4])


def evaluated(x):
    mx.eval(x)
    return x


def stored(key):
    def store(plain):
        x = xp.zeros(plain.shape, dtype=plain.dtype)
        x[key(plain)] = plain
        return x

    return store


def ones(plain):
    return xp.ones(plain.shape, dtype=plain.dtype)


RESULTS = {
    **ADOPTIONS,
    "copy of asarray": lambda plain: xp.asarray(plain).copy(),
    "product": lambda plain: ones(plain) * plain,
    "in place": lambda plain: operator.imul(ones(plain), plain),
    "where": lambda plain: xp.where(True, plain, ones(plain)),
    "take": lambda plain: xp.take(plain, xp.arange(len(plain)), axis=0),
    "max": xp.max,
    "stack": lambda plain: xp.stack(plain if len(plain) < 9 else [plain]),
    "by slice": stored(lambda _: slice(None)),
    "by index": stored(lambda plain: xp.arange(len(plain))),
    "at": lambda plain: ones(plain).at[...].set(plain),
    "checkpoint": xp.checkpoint(lambda x: x),
    "stop_gradient": xp.stop_gradient,
}


def written_after(make, cut, dtype, is_exported_first, export, evaluates):
    """What `make` gives of a part of a plain array, with and without a later write to that."""
    plain = evaluated(mx.array(np.asarray(GOOD, dtype), getattr(mx, dtype)))
    expected = make(cut(mx.array(np.asarray(GOOD, dtype), plain.dtype))).tolist()
    shared = EXPORTS[export](plain) if is_exported_first else None
    result = make(cut(plain))
    if evaluates:
        xp.eval(result)
    (shared if is_exported_first else EXPORTS[export](plain))[0] = 0
    assert plain.tolist()[0] == 0
    return result.tolist(), expected


@pytest.mark.parametrize("is_exported_first", [False, True])
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *product(sorted(RESULTS.keys() - {"lazy cut"}), ["int32", "float32"]),
        *product(["copy", "where"], ["float64", "bool_"]),
    ],
)
def test_a_result_keeps_its_values_even_if_it_is_lazy(name, dtype, is_exported_first):
    result, expected = written_after(RESULTS[name], lambda x: x, dtype, is_exported_first, "asarray", False)
    assert result == expected


CUTS = {
    "lazy": lambda plain: mx.reshape(plain, (4,)).reshape(2, 2).reshape(4),
    "evaluated": lambda plain: evaluated(plain[:2]),
    "broadcast": lambda plain: mx.broadcast_to(plain, (2**13, 4)),
}


@pytest.mark.parametrize("export", ["asarray", "torch"])
@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("name", RESULTS)
def test_a_result_of_floats_that_mlx_has_cut_from_exposed_ones(name, cut, export):
    result, expected = written_after(RESULTS[name], CUTS[cut], "float32", True, export, True)
    assert result == expected


@pytest.mark.parametrize("size", [4, buffers.COPY_BYTES])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64", "complex64"])
def test_a_plain_array_of_any_dtype_is_parted_from_its_copy(dtype, size):
    copy = xp.ones(size, dtype=getattr(xp, dtype))
    plain = mx.array.__copy__(copy)
    np.frombuffer(memoryview(plain), np.uint8)[: plain.itemsize] = 0
    assert (xp.asarray(plain)[:2].tolist(), bool(xp.all(copy == 1))) == ([0, 1], True)


@pytest.mark.parametrize("is_exported_first", [False, True])
def test_an_index_that_is_exported_as_floats(is_exported_first):
    plain = mx.array(GOOD)
    floats = mx.view(plain, mx.float32)
    shared = np.asarray(floats) if is_exported_first else None
    index = xp.asarray(mx.view(floats, mx.int32) if is_exported_first else plain)
    assert_indexes_as_it_shows(index)
    (shared if is_exported_first else np.asarray(floats)).view(np.int32)[0] = BAD
    assert index.tolist() == GOOD


def test_an_export_under_mlxs_grad_keeps_the_gradient():
    def loss(x):
        seen.append(np.asarray(x).tolist())
        return mx.sum(xp.square(x))

    seen, plain = [], mx.array([1.0, 2.0])
    shared = np.asarray(plain)
    assert mx.grad(loss)(plain).tolist() == xp.grad(loss)(plain).tolist() == [2, 4]
    assert seen == [shared.tolist()] * 2


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("cut", [lambda x: x, lambda x: mx.reshape(x, (2, 1), stream=mx.cpu)])
def test_a_write_to_a_traced_array_reaches_no_copy(cut, dtype):
    def loss(x):
        np.asarray(x := cut(x))[:] = 5
        return xp.sum(xp.square(x))

    original = xp.asarray([1, 2], dtype=getattr(xp, dtype))
    xp.eval(copy := original.copy())
    value, slope = xp.value_and_grad(lambda x: loss(mx.array.__copy__(x)))(original)
    assert (value.item(), slope.tolist()) == (50, [10, 10])
    assert original.tolist() == copy.tolist() == [1, 2]


def test_an_export_costs_other_arrays_no_copy():
    exported, other, larger = mx.ones(2**14), evaluated(mx.ones(2**14)), evaluated(mx.ones((2**8, 2**8)))
    shared = np.asarray(exported)
    assert exposure.is_exposed(exported)
    for plain in other, larger.T:
        assert mx.get_array_buffer_size(evaluated(xp.asarray(plain)), evaluated(plain)) < 2 * plain.nbytes
    assert shared[0] == 1


@pytest.mark.parametrize("dtype", [mx.float32, mx.bfloat16])
def test_lent_memory_stays_exposed_and_no_other_of_its_size(dtype):
    plain, other = (evaluated(mx.ones(2**19, dtype)) for _ in range(2))
    capsule, cut = plain.__dlpack__(dl_device=(1, 0)), evaluated(plain[::-3])
    del plain
    assert (exposure.is_exposed(cut), exposure.is_exposed(other)) == (True, False)
    del capsule


def test_an_array_that_is_lent_after_each_update_keeps_no_old_memory():
    gc.collect()
    plain, before = mx.zeros(2**18), mx.get_active_memory()
    for _ in range(20):
        plain += 1
        plain.__dlpack__(dl_device=(1, 0))
    mx.synchronize()
    assert mx.get_active_memory() - before < 4 * plain.nbytes


def test_a_history_of_exported_numbers_costs_no_wait():
    history = [np.asarray(mx.array(float(n))) for n in range(100)]
    with mock.patch.object(threads, "evaluate", side_effect=AssertionError("waited")):
        result = xp.ones(2) * mx.array(3.0)
    assert (result.tolist(), history[-1]) == ([3, 3], 99)


def test_a_plain_array_cut_from_an_exported_array():
    exported = xp.asarray(GOOD)
    shared = np.asarray(exported)
    index = xp.asarray(mx.reshape(exported, (2, 2)))
    assert_indexes_as_it_shows(index)
    shared[0] = BAD
    assert index.tolist() == [[3, 1], [2, 0]]


@pytest.mark.parametrize("is_exported_first", [False, True])
def test_a_plain_index_keeps_the_values_that_were_checked(is_exported_first):
    plain, x = mx.array(GOOD), xp.asarray(TABLE)
    shared = np.asarray(plain) if is_exported_first else None
    pending = [x[plain], xp.take(x, plain), xp.take_along_axis(x, plain, axis=0), x.at[plain].add(x)]
    (shared if is_exported_first else np.asarray(plain))[0] = BAD
    assert [y.tolist() for y in pending] == [[40, 20, 30, 10]] * 3 + [[50, 40, 60, 50]]
    with pytest.raises(IndexError, match=str(BAD)):
        x[plain]


@pytest.mark.parametrize("export", EXPORTS)
def test_copy_false_goes_on_sharing_and_is_checked_anew(export):
    plain = mx.array(GOOD)
    shared = EXPORTS[export](plain)
    index = xp.asarray(plain, copy=False)
    assert index is plain
    pending = xp.asarray(TABLE)[index]
    shared[0] = BAD
    assert index.tolist()[0] == BAD
    assert pending.tolist() == [40, 20, 30, 10]
    assert_indexes_as_it_shows(index)


@pytest.mark.parametrize("export", EXPORTS)
def test_two_exports_of_a_plain_array_share_its_memory(export):
    plain = mx.array(GOOD)
    first, lazy = EXPORTS[export](plain), plain + 1
    np.asarray(plain)[0] = 7
    first[1] = 8
    assert (int(first[0]), plain.tolist(), lazy.size) == (7, [7, 8, 2, 0], 4)


def test_nothing_is_copied_without_need():
    plain = mx.arange(buffers.COPY_BYTES)
    address = buffers.read_only(plain).ctypes.data
    assert np.asarray(plain).ctypes.data == address or GPU == "cuda"  # CUDA moves what the host reads.
    gc.collect()
    assert not exposure.EXPOSED
    assert mx.get_array_buffer_size(xp.asarray(plain), plain) == mx.get_array_buffer_size(plain)


def test_an_import_that_may_share_memory_is_noted():
    exposure._borrowing(mx.asarray)([1, 2])
    exposure._borrowing(mx.asarray)(np.arange(2), copy=True)
    assert not exposure.EXPOSED
    assert exposure.is_exposed(exposure._borrowing(mx.asarray)(np.arange(2.0)))


def test_numpy_gets_the_error_of_a_traced_array():
    with pytest.raises((ValueError, RuntimeError), match="function transformations"):
        mx.compile(lambda x: mx.array(np.asarray(x + 1)))(mx.arange(2))


@pytest.mark.subprocess
def test_mlx_is_unchanged_until_mlxidx_is_used_and_earlier_exports_are_found():
    script = """
import mlx.core as mx, numpy as np
plain = mx.array([1, 0]); early = np.asarray(plain)
import mlxidx as xp
other = mx.array([1, 0]); cut = mx.reshape(other, (2, 1))
np.asarray(cut)[0] = 5
assert other.tolist() == [5, 0]
index = xp.asarray(plain); xp.ones(2)[index]
np.asarray(plain)[0] = 7; early[1] = 8
assert (plain.tolist(), early.tolist(), index.tolist()) == ([7, 8], [7, 8], [1, 0])
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.subprocess
def test_memory_that_was_lent_before_the_import_is_not_shared():
    script = """
import ctypes, mlx.core as mx, numpy as np
plain = [mx.array([1, 0]), mx.array([1.0, 0.0])]
lent = [x.__dlpack__(dl_device=(1, 0)) for x in plain]
addresses = [np.asarray(x).ctypes.data for x in plain]
import mlxidx as xp
arrays = [xp.asarray(x) for x in plain]
for address in addresses:
    ctypes.memset(address, 0, 4)
assert ([x.tolist() for x in plain], [x.tolist() for x in arrays]) == ([[0, 0]] * 2, [[1, 0]] * 2)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.subprocess
@pytest.mark.parametrize("made", ["xp.zeros(2, dtype=xp.int32)", "xp.subtract(mx.arange(2), mx.arange(2))"])
def test_the_first_array_of_a_program_is_guarded(made):
    script = f"""
import mlx.core as mx, numpy as np, mlxidx as xp
index = {made}
np.asarray(mx.reshape(index, (2, 1)))[0] = 5
assert index.tolist() == [0, 0]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
