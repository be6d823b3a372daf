"""NumPy's spellings, its argument orders, and its functions that join, split, pad and turn arrays."""

import numpy as np
import pytest
from support.helpers import DTYPES, assert_equal
from support.twins import assert_refused, assert_same_as_numpy

import mlxidx as xp

MOVES = """
np.array(x), np.array(x, copy=None), np.array(x, copy=False), np.array(v, ndmin=3), np.array([v, w])
np.array(x, order="F").ravel("F"), np.array(x.T, order="F", copy=None), np.array(x, order="F", copy=None)
r = np.array(x, order="F"); r.ravel("F")[1] = 1; r
np.copy(x), np.copy(x.T, "C"), np.ascontiguousarray(x.T), np.ascontiguousarray(x[:, ::2])
np.ascontiguousarray(x), np.ascontiguousarray(s)
np.transpose(t), np.transpose(t, (1, 0, 2)), np.permute_dims(x), np.swapaxes(t, 0, -1)
np.asarray(x, None, "F"), np.asarray(y.T, order="F"), np.reshape(a, (2, 8), "F"), np.reshape(t.T, -1, order="F")
np.ravel(x), np.ravel(y.T), np.ravel(y, "F"), np.ravel(e)
np.shape(t), np.ndim(t), np.size(t), np.size(t, -1), np.shape([v, w]), np.ndim(3), np.size([[1, 2]]), np.size(e)
np.concatenate([x, y]), np.concatenate((x, y), 1), np.concatenate([x, v, s], None), np.concatenate(t), np.concat([v])
np.concatenate([v[:2], w[:3]], out=v), np.stack([v, w], 1), np.stack([x[0], x[2], x[1]], 0, y)
np.atleast_1d(s), np.atleast_1d(v, x), np.atleast_2d(s, w, t), np.atleast_3d(s, v, x, t), np.atleast_1d()
np.hstack([v, s, w]), np.hstack((x, y)), np.hstack([t, t]), np.hstack(x), np.hstack([e, e])
np.vstack([v, w]), np.vstack([s, s]), np.vstack((x, y[0])), np.vstack([t]), np.vstack([e, x.T])
np.dstack([v, w]), np.dstack([x, y]), np.dstack([t, t]), np.dstack([s, s])
np.column_stack([v, w]), np.column_stack([x[:, 0], y]), np.column_stack([s, s]), np.column_stack([t, t])
np.append(v, s), np.append(x, v), np.append(x, y, 0), np.append(x, y, axis=-1), np.append(e, v)
np.block([[x, y], [a, a]]), np.block([v, s, w]), np.block([[v], [w]]), np.block([[[s]], [[s]]]), np.block(x)
np.split(x, 2, 1), np.split(v, [1, 1, 9]), np.split(w, [3, 1]), np.split(t, np.array([-1]), axis=-1)
np.array_split(v, 3), np.array_split(w, 7), np.array_split(x, [2], 1), np.array_split(e, 2), np.array_split(y, 1)
np.hsplit(v, [2]), np.hsplit(x, 2), np.vsplit(y, 3), np.dsplit(t, [1, 3])
np.fliplr(x)[:1], np.flipud(y)[:1], np.flipud(v)[:2], np.flip(t, 1)[0], np.flip(a, (0, 1))[0]
[np.rot90(x, turns)[0] for turns in range(-1, 5)], np.rot90(t, 1, (2, 0))[0], np.rot90(t, 3, (-2, -1))[1]
np.resize(x, (5, 5)), np.resize(v, 3), np.resize(s, (2, 2)), np.resize(e, (2,)), np.resize(x, (0, 2)), np.resize(w, 5)
np.pad(x, 1), np.pad(v, (0, 2), constant_values=1), np.pad(t, ((1, 0), (0, 2), (3, 1))), np.pad(e, 1), np.pad(x, 0)
np.pad(x, np.array([1, 2]), constant_values=((0, 1), (1, 0))), np.pad(x, 1, constant_values=s), np.pad(x, {-1: (1, 2)})
[np.pad(x, ((1, 9), (11, 2)), mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
[np.pad(x[:1], ((2, 3), (0, 0)), mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
np.squeeze(t[:1, :, :1]), np.roll(x, 1, 0), np.tile(v, reps=2), np.moveaxis(t, source=0, destination=2)
np.tril(x, -1), np.triu(t, 1), np.full((2, 5), v, v.dtype), np.full_like(x, s, None, "F")
np.meshgrid(v, w, sparse=True)
np.zeros(3, x.dtype), np.ones((2, 3), x.dtype, "F"), np.zeros_like(x, shape=2), np.ones_like(b, x.dtype)
np.eye(2, 3, 1, x.dtype), np.eye(N=2, M=3, dtype=x.dtype), np.identity(3, x.dtype), np.tri(3, 4, -1, x.dtype)
""".strip().splitlines()

COMPUTES = """
np.sum(x, 0), np.sum(t, (0, 2), None, None, True), np.sum(x, 1, where=b, initial=2), np.sum(x, 0, x.dtype, y[0])
np.prod(x, 1), np.prod(x, 0, None, None, True, 2, b), np.cumsum(x), np.cumsum(x, 1, x.dtype, y), np.cumprod(x, 0)
np.max(x, 0), np.amin(x, 1, None, True), np.amax(e, 0, initial=1), np.min(x, 0, y[0], False, 1, b)
np.all(x, 0), np.any(x, 1, None, True), np.all(x, where=b), np.any(x, 0, c[0])
np.mean(x, 0), np.mean(x, 1, None, None, True, where=c), np.var(x, 1, ddof=1), np.std(x, 1, None, None, 1, True)
np.var(x, correction=1), np.std(x, 1, where=c), np.diff(x, 2), np.diff(x, 1, 0, y[:1]), np.tensordot(x, y.T, 1)
np.isin(x, v, False, True), np.isin(k, [1], kind="table"), np.can_cast(x.dtype, "f2", "same_kind")
np.absolute(x), np.power(x, 2), np.conjugate(x), np.true_divide(x, 2), np.around(x), np.round(x * 7, -1)
np.clip(x, a_min=1, a_max=2), np.clip(x, 1, 2, y), np.round(x, 0, y)
np.trim_zeros(np.pad(v, 2)), np.trim_zeros(np.pad(x, 1), "f"), np.trim_zeros(np.pad(x, 1), "B", 1), np.trim_zeros(0 * v)
[np.pad(x, (1, 2), mode, stat_length=n) for mode in ("maximum", "minimum", "mean", "median") for n in (None, (1, 2))]
[np.pad(z, (9, 14), mode, reflect_type="odd") for mode in ("reflect", "symmetric") for z in (x, y[:1])]
np.pad(x, (2, 4), "linear_ramp"), np.pad(v, 2, "linear_ramp", end_values=(1, 5))
np.hstack([v, [1, 2], 0.1]), np.append(v, 0.1), np.concat([v, 1], None)
np.block([v, 0.1]), np.vstack([mask, v]), np.column_stack([v, mask])
np.concatenate([k, x], dtype=np.complex128), np.stack([b, c], dtype=x.dtype)
np.hstack([k], dtype="int8", casting="unsafe")
np.arange(0, 4, 2, x.dtype), np.arange(start=1, stop=3), np.linspace(0, 4, 2, False, False, x.dtype), np.linspace(0, 1)
np.linspace(0, 1, 4, retstep=True), np.linspace([0, 1], 3, 3, False, True, axis=1)
np.linspace(0, 1, 1, retstep=True)[0]
""".strip().splitlines()

OF_FLOATS = """
np.fabs(x), np.rint(x / 2), np.mod(x, 2), np.round(x / 7, 1), np.arctan2(x, y), np.arctan(x), np.arcsinh(x)
np.arcsin(x / 3), np.arccos(x / 3), np.arctanh(x / 4), np.arccosh(x + 5)
np.fabs(k.astype(int)), np.rint(k.astype(int)), np.invert(k), np.left_shift(k, 2), np.right_shift(k, 1), np.euler_gamma
np.zeros(1, np.bool_), np.zeros(1, np.int_), np.zeros(1, np.intp), np.zeros(1, np.double), np.zeros(1, int)
""".strip().splitlines()

REFUSED = {
    "np.array([1], copy=False)": "copy=False",
    "np.array(x.T, copy=False, order='C')": "copy=False",
    "np.array(x, order='Z')": "'Z'",
    "np.zeros(2, int, 'Z')": "'Z'",
    "np.concatenate([])": "at least 1",
    "np.concatenate([x, v])": r"\(3, 4\) and \(5,\)",
    "np.concatenate([x], dtype=int)": "from float32 to int64",
    "np.concatenate([x, k], casting='no')": "casting='no'",
    "np.concatenate([x], out=y, dtype=x.dtype)": "out or dtype",
    "np.concatenate([x], out=k)": "from float32 to uint16",
    "np.stack([v, w], out=x)": r"out has shape \(3, 4\)",
    "np.sum(x, 0, None, True)": "out must be an array",
    "np.hstack([])": "at least 1",
    "np.vstack(row for row in x)": "generator",
    "np.hstack((row for row in x), dtype=float)": "generator",
    "np.block([[x], y])": "depths",
    "np.block([x, (y,)])": r"arrays\[1\] is a tuple",
    "np.block([[x], []])": r"arrays\[1\] cannot be empty",
    "np.split(v, 2)": "2 equal parts",
    "np.array_split(v, 0)": "not 0",
    "np.hsplit(s, 1)": "hsplit needs 1",
    "np.vsplit(v, 1)": "vsplit needs 2",
    "np.dsplit(x, 1)": "dsplit needs 3",
    "np.fliplr(v)": "axis 1",
    "np.rot90(x, 1, (0, 0))": "repeated axis",
    "np.rot90(t, 1, (0, 1, 2))": "2 axes",
    "np.resize(x, -1)": "length -1",
    "np.trim_zeros(v, 'x')": "'x'",
    "np.pad(x, -1)": "-1",
    "np.pad(x, 1.5)": "integer",
    "np.pad(x, (1, 2, 3))": "pad_width",
    "np.pad(x, 1, 'edge', constant_values=1)": "constant_values",
    "np.pad(x, 1, 'maximum', stat_length=0)": "stat_length",
    "np.pad(e, 1, 'wrap')": "axis 0",
    "np.fabs(x * 1j)": "complex64",
    "np.var(x, ddof=1, correction=1)": "not both",
    "np.clip(x, 0, 1, a_min=0)": "twice",
    "np.isin(x, v, kind='hash')": "'hash'",
    "np.can_cast(x.dtype, int, 'loose')": "'loose'",
    "np.size(x, 2)": "axis 2",
}

UNSUPPORTED = {
    "np.pad(x, 1, 'reflect', reflect_type='both')": "'both'",
    "np.pad(x, 1, print)": "not supported",
    "np.array(x, subok=True)": "subok",
    "np.ravel(x, 'K')": "'K'",
    "np.mean(k, dtype=int)": "dtype=",
    "np.std(x, mean=s)": "mean",
}


@pytest.mark.usefixtures("float64_default")
@pytest.mark.parametrize("code", MOVES)
def test_what_moves_values_keeps_them_and_gives_numpys_views(code):
    for dtype in DTYPES:
        assert_same_as_numpy(code, dtype, moves=True)


@pytest.mark.usefixtures("float64_default")
@pytest.mark.parametrize("code", COMPUTES)
def test_what_computes_gives_numpys_result(code):
    for dtype in "uint8", "int32", "int64", "float32", "float64", "complex64", "complex128":
        assert_same_as_numpy(code, dtype)


@pytest.mark.usefixtures("float64_default")
@pytest.mark.parametrize("code", OF_FLOATS)
def test_an_alias_has_numpys_meaning(code):
    assert_same_as_numpy(code, "float32")


@pytest.mark.parametrize("code", REFUSED)
def test_bad_arguments_are_refused(code):
    assert_refused(code, REFUSED[code])


@pytest.mark.parametrize("code", UNSUPPORTED)
def test_an_unsupported_option_names_itself(code):
    assert_refused(code, UNSUPPORTED[code], by_numpy=False)


@pytest.mark.parametrize(
    "join",
    [xp.hstack, lambda parts: xp.block([parts[0], *np.ravel(parts[1]).tolist()]), lambda parts: xp.append(*parts)],
)
@pytest.mark.parametrize("number", [0.1, [0.1]])
def test_a_number_joined_to_float64_keeps_its_digits(join, number):
    assert_equal(join([xp.ones(1, xp.float64), number]), [1, 0.1])
    assert_equal(join([xp.ones(1), number]), np.array([1, 0.1], np.float32))


def test_every_array_is_an_ndarray():
    assert all(isinstance(xp.ones(1, dtype), xp.ndarray) for dtype in DTYPES)
    assert not isinstance(np.ones(1), xp.ndarray)


def test_a_dtype_given_by_position_is_seen_on_the_complex128_route():
    assert xp.zeros_like(xp.ones(2, xp.complex128), xp.bfloat16).dtype == xp.bfloat16
    with pytest.raises(MemoryError, match="limit"):
        xp.zeros((2**20, 2**20), xp.complex128)
