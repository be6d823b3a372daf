"""NumPy's index tricks, its functions that choose, insert and delete, the members of arrays, and those of ufuncs."""

import inspect
import re

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal
from support.twins import assert_refused, assert_same_as_numpy

import mlxidx as xp

MOVES = """
np.r_[v, s, w], np.r_[x, y], np.r_["-1", x, y], np.r_["0,2", v, w], np.r_["1,3,0", v, w], np.r_["0,3,-2", v], np.r_[w]
np.c_[v, w], np.c_[x, y[:, 0]], np.c_[x[:1], s, True], x[np.s_[1:, ::2]], y[np.index_exp[0]]
list(np.ndenumerate(x.T)), list(np.ndenumerate(s)), list(np.ndindex(e.shape)), np.iterable(v), np.iterable(s)
a[np.diag_indices(4)], a[np.diag_indices_from(a)], x[np.tril_indices_from(x, 1)], x[np.triu_indices_from(x)]
np.diagflat(x), np.diagflat(v, -2), np.diagflat(s)
np.choose(k, [x, y[0], s]), np.choose(k, v), np.choose(b, t), np.choose(1, [v, w]), np.choose([[0], [1]], [v, w])
np.choose(i, v[:3], mode="wrap"), np.choose(i, x, mode="clip"), np.choose(b, (x, s), y), k.choose(v), b.choose(x, s)
np.select([b, c], [x, y]), np.select([b, c[0]], [s, y[1]], x), np.select([True], [v]), np.select(np.array([b, c]), t)
np.extract(b, x), np.extract(k, y.T), np.compress(mask, v, 0, w[:3]), x.compress([0, 1], 1), x.compress(mask)
np.place(x, b, v[:3]), np.place(y.T, c, s), np.place(v, [0] * 5, [])
np.putmask(x, b, v), np.putmask(y.T, c, s), np.putmask(v, mask, w), np.putmask(w, mask, [])
np.copyto(x, y[0]), np.copyto(y, s, where=b), np.copyto(v[1:], v[:-1]), np.copyto(t[0], t[1:], where=c[0])
np.copyto(x, b), np.copyto(v, w, "no", False), np.copyto(y, 1, "unsafe")
np.delete(v, 1), np.delete(v, -1), np.delete(x, i, 1), np.delete(x, [0, 11]), np.delete(v, mask), np.delete(v, [])
[np.delete(t, np.s_[start:stop:step], 2) for start in (None, 1, 9) for stop in (None, -1) for step in (1, 2, -1, -3)]
np.insert(v, 1, s), np.insert(v, -1, w), np.insert(v, 5, w), np.insert(x, 1, y[:, 0], 1), np.insert(x, 2, y, axis=0)
np.insert(x, [1], y, 1), np.insert(x, np.array(1), y.T, 1), np.insert(v, i, w[:4]), np.insert(x, i, s)
np.insert(v, [], s)
np.insert(v, np.s_[::2], w[:3]), np.insert(v, mask, s), np.insert(e, [0, 0], s, 0), np.insert(t, (3, 0), s, -1)
np.take(x, i, 1), np.take(x, i, None, y[0], "wrap"), x.take(i, 0, None, "clip"), np.take(v, indices=i)
np.take_along_axis(x, k, 0), np.repeat(x, 2, 1), np.repeat(v, repeats=2), np.put(v, [7], s, "wrap"), x.put(i, w)
x.flat[5], x.T.flat[-2], x.flat[1:9:3], x.T.flat[i], x.flat[k], x.flat[...], v.flat[mask], y.flat[(slice(3),)]
list(x.T.flat), len(t.flat), x.flat.copy(), np.array(x.T.flat), x.flat.base is x, s.flat[0], x.flat[()]
x.flat[5] = s; y.T.flat[-2] = s; a.flat[::5] = v; t[:, 1].flat[i] = w[:2]; v.flat[mask] = w; x
x.flat = v; y.T.flat[:] = t.flat; v.flat[[]] = s; e.flat = s; x
x.tobytes(), x.T.tobytes(), x.tobytes("F"), s.tobytes()
""".strip().splitlines()

COMPUTES = """
np.r_[v, 0, 1:4, 0.5], np.r_[:3, 1], np.r_[0:1:3j, v], np.r_[v, 2], np.r_[0:1:0.25], np.c_[v, 0:5], np.r_[v, [1]]
np.mgrid[:3, 1:5:2], np.mgrid[0:1:3j, :2], np.mgrid[1:3], np.mgrid[:1:0.5,], np.ogrid[:2, 0:1:3j], np.ogrid[-1:1:5j]
np.indices((2, 3)), np.indices((2, 1, 2), x.dtype), np.indices((2, 3), sparse=True), np.indices(()), np.indices((0, 2))
np.mask_indices(3, np.triu, 1), np.diag_indices(2, 3), np.select([b, c], [1, 2.5]), np.choose(k, [x, 1, 2])
np.trace(x), np.trace(t, 1, 1, 2), np.trace(t, 0, 0, 1, x.dtype, x[0]), x.trace(-1), x.dot(y.T), e.trace()
x.sort(), y.sort(0), v[::-1].sort(kind="stable"), np.sort(v).searchsorted(w, "right"), x.flat == y.ravel()
first = v[v.argpartition(2)[2]]; v.partition(2); second = v[2]; v.sort(); first, second
""".strip().splitlines()

MEMBERS = """
np.F.at(v, i, w[:4]), np.F.at(x, (k[0], i), 2), np.F.at(y.T, np.s_[1:], 1), np.F.at(t, (..., i), s), np.F.at(w, mask, 3)
np.F.reduce(x), np.F.reduce(t, -1, keepdims=True), np.F.reduce(v, None), np.F.reduce(s), np.F.reduce(x, 1, x.dtype)
np.F.reduce(x, 1, initial=2, where=b), np.F.reduce(e, initial=1), np.F.reduce(x, 0, None, y[0]), np.F.reduce(x, ())
np.F.accumulate(v), np.F.accumulate(t, 1), np.F.accumulate(x, 1, x.dtype, y), np.F.accumulate(e), np.F.accumulate(w[:1])
np.F.reduceat(v, [0, 2, 3]), np.F.reduceat(x, [3, 0, 2, 2, 1], 1), np.F.reduceat(t, k[0], -2)
np.F.reduceat(v, k[0, :0]), np.F.reduceat(np.resize(np.sign(x), (2, 131)), [3, 50, 48, 49, 129], 1)
np.F.reduceat(x, [1], 0, x.dtype, y[:1]), np.F.outer(v, x), np.F.outer(s, w), np.F.outer(v, [1, 2])
""".strip().splitlines()

REFUSED = {
    "np.r_[v, '0']": "first item",
    "np.r_['rows', v]": "'rows'",
    "np.diag_indices_from(x)": r"\(3, 4\)",
    "np.tril_indices_from(t)": r"\(2, 3, 4\)",
    "np.choose(k, [x, y])": "index 2",
    "np.choose(-1, [x, y])": "index -1",
    "np.choose(x, [x, y])": "float32",
    "np.choose(k, v, mode='fill')": "'fill'",
    "np.choose(k, [v, v, v])": "broadcast",
    "np.select([b], [x, y])": "1 conditions and 2 choices",
    "np.select([], [])": "at least 1",
    "np.select([k], [x])": "uint16",
    "np.place(x, mask, 1)": "5 elements",
    "np.place(x, b, [])": "empty",
    "np.putmask(x, mask, 1)": "5 elements",
    "np.putmask([1], [True], 1)": "list",
    "np.copyto(k, x)": "from float32 to uint16",
    "np.copyto(k, 0.5)": "to uint16",
    "np.copyto(k, -1)": "-1",
    "np.copyto(x, v)": r"\(5,\)",
    "np.copyto(x, y, where=k)": "uint16",
    "np.delete(v, 5)": "index 5",
    "np.delete(v, [0, -6])": "-6",
    "np.delete(v, [0.5])": r"\[0.5\]",
    "np.delete(x, mask)": r"\(12,\)",
    "np.delete(x, 0, 2)": "axis 2",
    "np.insert(v, 6, 0)": "index 6",
    "np.insert(v, [0, 9], 0)": "index 9",
    "np.insert(v, [[0]], 0)": r"\(1, 1\)",
    "np.insert(v, [0, 1], w)": r"\(5,\)",
    "np.trace(v)": r"\(5,\)",
    "x.flat[12]": "index 12",
    "x.flat[0, 0]": "2 indices",
    "x.flat[[0, 12]] = 1; x": "12",
    "x.flat[mask] = 1; x": r"\(12,\)",
    "x.sort(None)": "None",
    "np.add.at(v, [0, 5], 1)": "5",
    "np.add.at([1], [0], 1)": "list",
    "np.add.accumulate(s)": "0-d",
    "np.add.reduceat(v, [0, 5])": "index 5",
    "np.add.reduceat(v, [-1])": "index -1",
    "np.add.reduceat(v, [[0]])": r"\(1, 1\)",
    "np.subtract.reduce(x, None)": "1 axis",
    "np.subtract.reduce(e)": "identity",
    "np.subtract.reduce(b)": "bool",
    "np.maximum.reduce(x, where=b)": "identity",
}


@pytest.mark.usefixtures("float64_default")
@pytest.mark.parametrize("code", MOVES)
def test_what_moves_values_keeps_them_and_gives_numpys_views(code):
    for dtype in DTYPES:
        assert_same_as_numpy(code, dtype, moves=True)


@pytest.mark.usefixtures("float64_default")
@pytest.mark.parametrize("code", COMPUTES)
def test_what_computes_gives_numpys_result(code):
    for dtype in "uint8", "int64", "float32", "float64", "complex64", "complex128":
        assert_same_as_numpy(code, dtype)


@pytest.mark.usefixtures("float64_default")
@pytest.mark.parametrize("code", MEMBERS)
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "maximum", "minimum"])
def test_the_members_of_a_ufunc(name, code):
    for dtype in "uint8", "int64", "float32", "float64", "complex64", "complex128":
        assert_same_as_numpy(code.replace("np.F", f"np.{name}"), dtype)


@pytest.mark.parametrize("code", REFUSED)
def test_bad_arguments_are_refused(code):
    assert_refused(code, REFUSED[code])


@pytest.mark.parametrize("name", ["maximum", "minimum"])
@pytest.mark.parametrize("values", [[1, 3, np.nan, 5, 0], [np.nan, 1], [2**62 + 1, 2**62, 2**62 + 2], [False, True]])
@pytest.mark.usefixtures("float64_default")
def test_a_running_extreme_keeps_nan_and_every_bit(name, values):
    for dtype in {np.array(values).dtype, np.float32}:
        x = np.array(values, dtype)
        assert_equal(getattr(xp, name).accumulate(x), getattr(np, name).accumulate(x))


def test_a_function_with_members_is_still_a_plain_function():
    assert inspect.isfunction(xp.add)


def test_a_slice_joined_to_float64_keeps_its_digits():
    assert_equal(xp.r_[xp.ones(1, xp.float64), 0:0.15:0.1, 0.7], [1, 0, 0.1, 0.7])


def test_the_fourth_argument_of_put_may_be_an_axis():
    x = xp.zeros((2, 2), int)
    xp.put(x, [1], [[3], [4]], 1)
    assert x.tolist() == [[0, 3], [0, 4]]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("in1d", "; use xp.isin$"),
        ("vectorize", "; use xp.vmap$"),
        ("unwrap", "; use numpy.unwrap, .* CPU"),
        ("softmax", "; use mlx.core.softmax, "),
        ("save", "; use mlx.core.save, .* or numpy.save, "),
        ("linalg.tensorinv", "; use numpy.linalg.tensorinv, "),
        ("linalg.tri_inv", "; use mlx.core.linalg.tri_inv, "),
        ("fft.nothing", "'nothing'$"),
        ("__wrapped__", "'__wrapped__'$"),
    ],
)
def test_a_missing_name_says_what_to_use(name, advice):
    with pytest.raises(AttributeError, match=advice):
        eval(f"xp.{name}")


def test_every_name_of_numpy_and_mlx_is_there_or_explained():
    for name in {*np.__all__, *dir(mx)} - set(dir(xp)):
        if not name.startswith("_"):
            with pytest.raises(AttributeError, match="; use ") as error:
                getattr(xp, name)
            for advised in re.findall(r"\bxp\.[\w.]*\w", str(error.value)):
                eval(advised)
