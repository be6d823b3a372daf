"""Masks and slices whose values a trace hides, and indexing in an exported function. NumPy is the oracle."""

import itertools

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal, small_numbers

import mlxidx as xp

pytestmark = pytest.mark.usefixtures("unfused")


def mapped(function):
    return lambda *arrays: xp.vmap(function)(*(xp.stack([x, x]) for x in arrays))[1]


@pytest.fixture(params=[pytest.param(xp.compile, marks=pytest.mark.compiles), mapped], ids=["compile", "vmap"])
def transform(request):
    return request.param


def written(x, key, values):
    x = x.copy()
    x[key] = values
    return x


def mask_of(rng, shape, count):
    return rng.permutation(np.arange(np.prod(shape)) < count).reshape(shape)


# A key around the mask for an array of shape (3, 4, 5), the mask's shape, and that of the values for 2 true entries.
MASKED = [
    (lambda m: m, (3, 4, 5), (2,)),
    (lambda m: m, (3,), (2, 4, 5)),
    (lambda m: m, (3,), (5,)),
    (lambda m: m, (3, 4), (1, 2, 1)),
    (lambda m: (slice(1, None), m), (4, 5), (2, 2)),
    (lambda m: (..., m), (5,), (4, 1)),
    (lambda m: (0, slice(None), m), (5,), (2, 4)),
    (lambda m: (None, slice(None, None, -1), m, 1), (4,), (3, 2)),
]


@pytest.mark.parametrize(("key", "mask_shape", "shape"), MASKED)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_a_traced_mask_takes_an_array_of_values(rng, transform, key, mask_shape, shape, dtype):
    write, add = transform(lambda x, m, v: written(x, key(m), v)), transform(lambda x, m, v: x.at[key(m)].add(v))
    for _ in range(2):
        x, mask, values = small_numbers(rng, (3, 4, 5), dtype), mask_of(rng, mask_shape, 2), rng.integers(9, size=shape)
        given = [xp.asarray(array) for array in (x, mask, values.astype(dtype))]
        expected = written(x, key(mask), values)
        assert_equal(write(*given), expected)
        assert_equal(add(*given), written(x, key(mask), x[key(mask)] + expected[key(mask)]))


def test_a_traced_mask_may_take_no_values(transform):
    write = transform(written)
    assert write(xp.ones(2), xp.zeros(2, dtype=xp.bool), xp.zeros(0)).tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"shape \(0,\) to the selected shape \(2,\)"):
        write(xp.ones(2), xp.ones(2, dtype=xp.bool), xp.zeros(0))


def test_a_write_by_a_traced_mask_has_gradients(transform):
    gradients = xp.grad(lambda x, v, m: xp.sum(written(x, m, v) * xp.arange(1.0, 4.0)), (0, 1))
    result = transform(lambda *given: xp.concat(gradients(*given)))(xp.ones(3), xp.ones(2), xp.asarray([1, 0, 1]) > 0)
    assert result.tolist() == [0, 2, 0, 1, 3]


SLICED = {
    "plain": lambda i: slice(i, i + 3),
    "around": lambda i: slice(i - 1, 2 + i),
    "blocks": lambda i: (slice(None), slice(2 * i, (i + 1) * 2)),
    "stepped": lambda i: (..., slice(i, i + 4, 3), None),
    "reversed": lambda i: (1, slice(i + 2, i, -1)),
    "empty": lambda i: slice(i + 1, i),
    "two": lambda i: (slice(i, i + 2), slice(i + i, i + 1 + i)),
    "with an array": lambda i: (slice(i, i + 2), None, [0, 3]),
    "with an integer": lambda i: (i, slice(i, i + 1)),
}


@pytest.mark.parametrize("name", SLICED)
def test_a_slice_with_traced_ends_is_numpys_or_is_refused(rng, transform, name):
    key, x = SLICED[name], rng.permutation(30).reshape(5, 6)
    functions = [
        (lambda x, i: x[key(i)], None),
        (lambda x, i: written(x, key(i), -x[key(i)]), None),
        (lambda x, i: x.at[key(i)].get(), lambda x, i: x[key(i)]),
        (lambda x, i: x.at[key(i)].add(7), lambda x, i: written(x, key(i), x[key(i)] + 7)),
    ]
    shape, served = x[key(1)].shape, 0
    for (function, oracle), i in itertools.product([(transform(f), g or f) for f, g in functions], range(-7, 8)):
        try:
            result = function(xp.asarray(x), xp.asarray(i, dtype=xp.int32))
        except IndexError:
            # NumPy then refuses too, or cuts the slice short.
            assert (name == "with an integer" and not -5 <= i < 5) or x[key(i)].shape != shape or name == "reversed"
        else:
            assert_equal(result, oracle(x, i))
            served += 1
    assert served >= 4 * len(functions)


def test_a_slice_with_traced_ends_is_a_view_with_gradients(transform):
    def function(x, i):
        window = x[i : i + 2]
        window *= 3
        x[i + 1] = 0
        return xp.sum(window * window) + xp.sum(x)

    assert transform(xp.grad(function))(xp.ones(4), xp.asarray(1)).tolist() == [1, 21, 0, 1]


@pytest.mark.parametrize("key", [lambda i: slice(i, None), lambda i: slice(3, i), lambda i: slice(i, i * i)])
def test_a_slice_of_unknown_length_says_what_to_change(transform, key):
    with pytest.raises(ValueError, match=r"as in x\[i : i \+ 3\]"):
        transform(lambda x, i: x[key(i)])(xp.ones(4), xp.asarray(1))


EXPORTED = {
    "take": lambda x, i: xp.take(x, i, axis=0),
    "key": lambda x, i: x[i, 1:] + x[i[0], i[:, None] % 2],
    "take_along_axis": lambda x, i: xp.take_along_axis(x, i[:, None], axis=0),
    "write": lambda x, i: written(x, i, x[:4] * 2),
    "add": lambda x, i: x.at[i].add(1),
    "max": lambda x, i: x.at[i].max(x[:4]),
    "mask": lambda x, i: written(x, xp.arange(len(x)) < i[0] * 0 + 2, x[2:4]),
    "slice": lambda x, i: written(x, slice(start := i[1], start + 2), 5),
    "nonzero": lambda x, i: xp.nonzero(x[:, 0] > 0, size=2)[0],
    "constant": lambda x, i: xp.where(i[:, None] > 0, x[:4], -0.0),
    "bits": lambda x, i: xp.broadcast_to(x[::-1][0], (2, 3))[:, None].view(xp.uint8),
    "sort": lambda x, i: xp.sort(x[:9], axis=0),
}


@pytest.mark.compiles
@pytest.mark.parametrize("name", EXPORTED)
@pytest.mark.parametrize(("dtype", "rows"), [("float32", 6), ("float16", 6), ("int64", 2**18)])
def test_reads_and_writes_can_be_exported(rng, tmp_path, name, dtype, rows):
    def function(*arrays):
        return EXPORTED[name](*map(xp.asarray, arrays))

    x, index, path = (
        xp.asarray(small_numbers(rng, (rows, 3), dtype)),
        xp.asarray([5, 1, -1, 1]),
        str(tmp_path / "f.mlxfn"),
    )
    expected = np.array(function(x, index))
    mx.export_function(path, function, xp.zeros_like(x), xp.zeros_like(index))
    assert_equal(xp.asarray(mx.import_function(path)(x, index)[0]), expected)


@pytest.mark.compiles
@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x.at[i].add(1.0)[i],
        xp.grad(lambda x, i: xp.sum(x)),
        xp.grad(lambda x, i: xp.sum(mx.contiguous(x.T)[0])),
        xp.grad(lambda x, i: xp.sum(xp.take(x[0], i[:20], mode="fill", fill_value=0) ** 2)),
    ],
)
def test_gradients_and_dense_sums_can_be_exported(rng, tmp_path, function):
    x, index = xp.asarray(small_numbers(rng, (3000, 40), "float32")), xp.arange(0, 3000, 3)
    mx.export_function(path := str(tmp_path / "f.mlxfn"), lambda *arrays: function(*map(xp.asarray, arrays)), x, index)
    assert_equal(xp.asarray(mx.import_function(path)(x, index)[0]), np.array(function(x, index)))


@pytest.mark.compiles
def test_an_exporter_takes_several_shapes(tmp_path):
    with mx.exporter(path := str(tmp_path / "f.mlxfn"), fun=lambda x, i: xp.asarray(x).at[i].add(1)) as exporter:
        for length in 2, 3:
            exporter(mx.zeros(length), mx.array([0, 0]))
    assert mx.import_function(path)(mx.zeros(3), mx.array([2, 9]))[0].tolist() == [0, 0, 1]
