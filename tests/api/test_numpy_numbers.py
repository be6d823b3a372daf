"""NumPy's dtype hierarchy, its further elementwise functions, averages, and functions of samples."""

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import DTYPES, assert_close, assert_equal
from support.numerical import NUMERIC, REAL, assert_like_numpy, cases
from support.twins import assert_refused

import mlxidx as xp

ANY_DTYPE = """
np.isclose(x, y, 0.5), np.isclose(x, y[0], atol=1.5), np.isclose(f, f), np.isclose(f, f[::-1], equal_nan=True)
np.isclose(f, f, equal_nan=True), np.isclose(f[:, None], f)
np.isclose(x, 1, 0, 1), np.isclose(1.0, x), np.isclose(e, 1)
np.allclose(x, x), np.allclose(x, y), np.allclose(n, n), np.allclose(n, n, equal_nan=True), np.allclose(e, e)
np.array_equal(x, x), np.array_equal(x, y), np.array_equal(x, x[:1]), np.array_equal(n, n), np.array_equal(n, n, True)
np.nan_to_num(f), np.nan_to_num(f, nan=1, posinf=2, neginf=-2.5), np.nan_to_num(s), np.nan_to_num(n[1], copy=False)
np.fmax(f[:, None], f), np.fmin(f[:, None], f), np.fmax(n, 1), np.fmin(y, x)
np.isreal(x), np.iscomplex(x), np.isreal(x.real + 0j), np.iscomplexobj(x), np.isrealobj(x), np.iscomplexobj([s])
np.nansum(z), np.nansum(z, 1), np.nansum(n, (0, 1), keepdims=True), np.nansum(n, 0, where=b, initial=1), np.nansum(e)
np.nanprod(z, 1), np.nanprod(n, 0, n.dtype, y[0]), np.nancumsum(z), np.nancumsum(n, 1), np.nancumprod(n, 0)
np.nanmean(n), np.nanmean(z, 1), np.nanmean(n, 0, keepdims=True, where=b), np.nanmean(e, 0)
np.nanvar(z, 1), np.nanvar(z, 0, ddof=1), np.nanstd(n, keepdims=True), np.nanstd(n, 1, where=b, correction=1)
np.nanmin(z), np.nanmax(z, 1), np.nanmin(z, 1, None, True), np.nanmax(z, 1, initial=1, where=b), np.nanmin(n, 0, y[0])
np.nanargmax(n), np.nanargmin(n, 1), np.nanargmax(z, 0, keepdims=True)
np.average(x), np.average(t, (0, 2), returned=True, keepdims=True)
np.average(x, 1, np.array([1, 2, 0, 1], "int8"), True)
np.average(x, weights=b), np.average(t, (2, 1), b.T, True, keepdims=True), np.average(v, 0, up + 1, returned=True)
np.cov(x), np.cov(v), np.cov(v, w, bias=True), np.cov(x, y, rowvar=False, ddof=2), np.cov(x[:1], rowvar=False, ddof=0)
np.cov(x, fweights=[1, 2, 0, 3]), np.cov(x, aweights=[0.1, 2, 1, 3]), np.cov(v, w, True, False, 1, [1] * 5, up + 1)
np.corrcoef(a + np.eye(4, dtype=a.dtype) * 9), np.corrcoef(up, up * up), np.corrcoef(up, rowvar=False)
np.angle(x), np.angle(f, deg=True), np.sinc(x), np.sinc(0 * s)
"""
NUMBERS = """
np.exp2(x), np.float_power(x, 2), np.float_power(2, x), np.float_power(abs(x) + 1, y)
np.ptp(x), np.ptp(t, (0, 1)), np.ptp(x, 0, y[0]), np.ptp(x, 1, keepdims=True)
np.gradient(v), np.gradient(x, 2), np.gradient(t, 0.5, 2, axis=(2, 0)), np.gradient(x, edge_order=2)
np.gradient(v, up), np.gradient(w, [0, 0.1, 1, 2, 4], edge_order=2)
np.gradient(x, 2, up[:4]), np.gradient(v[:2], up[:2])
np.interp([-1, 0, 0.1, 3, 5.5, 6, 7, np.nan, np.inf], up, v), np.interp(2, up, v), np.interp([[-1, 7]], up, v, 1, 2)
np.interp([-7, 0.5, 4, 12], up[::-1], v, period=6.5)
np.interp([0, 1, 2], [1], v[:1]), np.interp(up, [0, 3, 3, 5], v[:4])
np.logspace(s, 2, 4), np.logspace(v, w, 3, False, 2, axis=-1)
np.logspace(0, s, 1), np.logspace(s, s + 1, 3, base=up + 1)
np.geomspace(abs(s) + 1, 64, 4), np.geomspace(1, abs(v) + 1, 3, False, axis=1), np.geomspace(up + 1, 2, 0)
"""
REALS = """
np.fmod(x, y), np.fmod(f[:, None], f), np.fmod(x, 2), np.signbit(np.fmod(x * 0, 2)), np.divmod(x, 2)
np.deg2rad(x), np.rad2deg(f), np.isposinf(f), np.isneginf(f), np.cov(e)
"""
WITHOUT_INPUT = """
np.logspace(-3, 3, 7), np.logspace(0, 3, 4, dtype=int), np.logspace(0, 1j, 3), np.logspace([0, 1], 2, 3, axis=1)
np.geomspace(1, 1000, 4), np.geomspace(-1000, -1, 4), np.geomspace(1j, 1000j, 4), np.geomspace(-1 + 0j, 1, 3)
np.geomspace(1, 1000, 4, dtype=int), np.geomspace(0.1, 0.7, 1), np.geomspace(-1, 1, 3)
np.interp([0.5, 1, 1.5, 2, 2.5, 3.5], [0, 1, 2, 3, 4], [1, np.inf, 1, np.inf, -np.inf])
np.isclose(1, 1.000001), np.isclose([1, 2], 2), np.isclose(0, 1e-9), np.allclose([], []), np.array_equal(1, 1.0)
np.isclose([1, 2], [1.1, 2.1], atol=[0.2, 0.01]), np.nan_to_num(np.nan), np.nan_to_num([np.nan, 1], copy=None)
[np.isscalar(value) for value in (1, 1.5, 1j, "a", None, [1], np.zeros(()), np.zeros(1), np.zeros(1)[0])]
"""


@pytest.mark.parametrize(
    ("code", "dtype"),
    cases((ANY_DTYPE, ["bool", *NUMERIC]), (NUMBERS, NUMERIC), (REALS, REAL), (WITHOUT_INPUT, ["float32"])),
)
def test_results_are_numpys(code, dtype):
    assert_like_numpy(code, dtype)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("np.isclose(x, v)", "broadcast"),
        ("np.isposinf(x * 1j)", "complex64"),
        ("np.fmod(x * 1j, 2)", "complex64"),
        ("np.deg2rad(x * 1j)", "complex64"),
        ("np.nanmean(x, dtype=int)", "int64"),
        ("np.nanmax(e)", "no element"),
        ("np.nansum(x, 2)", "axis 2"),
        ("np.nanargmax(x * np.nan, 1)", "All-NaN"),
        ("np.ptp(b)", "bool"),
        ("np.average(x, weights=x[0])", "need an axis"),
        ("np.average(x, 0, x[0])", r"\(3,\)"),
        ("np.cov(t)", "two axes"),
        ("np.cov(x, v)", "4 and 5 observations"),
        ("np.cov(x, ddof=0.5)", "0.5"),
        ("np.cov(v, fweights=v / 2)", "whole"),
        ("np.cov(v, aweights=-v)", "negative"),
        ("np.gradient(x, 1, 2, 3)", "3 spacings for 2 axes"),
        ("np.gradient(v, v[1:])", r"\(4,\)"),
        ("np.gradient(v[:2], edge_order=2)", "3 samples"),
        ("np.gradient(v, edge_order=3)", "not 3"),
        ("np.interp(1, v, v[1:])", r"\(4,\)"),
        ("np.interp(1, [], [])", "nonempty"),
        ("np.interp(1, v, v, period=0)", "period"),
        ("np.interp(x * 1j, v, v)", "real"),
        ("np.geomspace(0, 1)", "zero"),
        ("np.logspace(0, 1, -1)", "-1"),
        ("np.dtype('nothing')", "nothing"),
    ],
)
def test_bad_arguments_get_numpys_errors(code, message):
    assert_refused(code, message)


def test_weights_that_sum_to_zero_or_do_not_fit_are_refused():
    with pytest.raises(ZeroDivisionError, match="sum to zero"):
        xp.average([1.0, 2.0], weights=[1, -1])
    with pytest.raises(RuntimeError, match=r"fweights must have shape \(2,\)"):
        xp.cov([1.0, 2.0], fweights=[1])


def test_large_integers_are_subtracted_before_they_are_rounded():
    offsets = np.array([0, 1, 3, 7])
    times = xp.asarray(2**62 + offsets)
    assert_equal(xp.isclose(times, 2**62, rtol=0, atol=1), offsets <= 1)
    assert not xp.allclose(xp.asarray([2**64 - 1], dtype=xp.uint64), -1, rtol=0, atol=5)
    assert not xp.array_equal(times, times + 1)
    assert_close(xp.gradient(times), np.gradient(offsets).astype("f"))
    assert_close(xp.gradient(offsets, times), np.ones(4, "f"))
    assert_close(xp.interp(times[:3] + 1, times, offsets), np.array([1, 2, 4], "f"))
    assert_close(xp.cov(times), np.cov(offsets).astype("f"))
    assert_equal(xp.fmod(-times, 5), np.fmod(-(2**62) - offsets, 5))
    assert_equal(xp.ptp(times), 7)


def test_large_arrays_take_the_fused_route(rng):
    a, b = rng.choice(np.array([np.nan, np.inf, -np.inf, 0, 1, 1.000001, -3], "f"), (2, 2**18))
    assert_equal(xp.isclose(a, b, equal_nan=True), np.isclose(a, b, equal_nan=True))
    assert_equal(xp.nan_to_num(a), np.nan_to_num(a))


def test_logarithmic_ranges_are_correctly_rounded():
    assert_equal(xp.logspace(-30, 30, 61), np.logspace(-30, 30, 61).astype("f"))
    assert_equal(xp.geomspace(0.1, 0.7, 5, dtype=xp.float64)[::4], [0.1, 0.7])


CLASSES = ["generic", "number", "integer", "signedinteger", "unsignedinteger", "inexact", "floating", "complexfloating"]


@pytest.mark.parametrize("name", DTYPES)
def test_the_hierarchy_of_dtypes_is_numpys(name, float64_default):
    ours = xp.dtype(name)
    assert ours is getattr(xp, name) or ours == getattr(xp, name)
    assert isinstance(ours, xp.dtype)
    assert xp.dtype(np.dtype(name)) == xp.dtype(ours) == ours
    for kind in CLASSES:
        assert xp.issubdtype(ours, getattr(xp, kind)) is np.issubdtype(name, getattr(np, kind))
    for other in *DTYPES, int, float:
        assert xp.issubdtype(ours, other) is xp.issubdtype(name, xp.dtype(other)) is np.issubdtype(name, other)
        assert xp.promote_types(ours, other) == xp.dtype(np.promote_types(name, other))


def test_bfloat16_is_a_float_of_its_own():
    found = [kind for kind in CLASSES if xp.issubdtype(xp.bfloat16, getattr(xp, kind))]
    assert found == ["generic", "number", "inexact", "floating"]
    assert xp.issubdtype("bfloat16", xp.bfloat16)
    assert not (xp.issubdtype(xp.bfloat16, xp.float32) or xp.issubdtype(xp.float32, xp.bfloat16))


def test_promote_types_gives_no_float64_unasked():
    assert xp.promote_types(xp.int64, "float32") == xp.dtype(None) == mx.float32
    assert not isinstance(np.dtype("f"), xp.dtype)


@pytest.mark.parametrize("places", [[0, 2, 4, 6, 8], [0, 2, 4, 6, 9]])
@pytest.mark.parametrize("gap", [np.nan, np.inf])
def test_gradient_bridges_a_gap_between_even_coordinates(places, gap):
    values = np.array([1, 2, gap, 8, 9], "f")
    with np.errstate(invalid="ignore"):
        expected = np.gradient(values, places)
    assert_close(xp.gradient(values, places), expected)


@pytest.mark.parametrize("name", DTYPES)
def test_a_scalar_is_an_instance_of_the_classes_of_its_dtype(name):
    values = np.ones(1, name)
    x = xp.asarray(values)
    for kind in CLASSES:
        ours, expected = getattr(xp, kind), isinstance(values[0], getattr(np, kind))
        assert isinstance(x[0], ours) == isinstance(values[0], ours) == np.issubdtype(values.dtype, ours) == expected
        assert not any(isinstance(value, ours) for value in (x, x[0, ...], 1, 1.0))
        for other in CLASSES:
            assert np.issubdtype(ours, getattr(xp, other)) == issubclass(getattr(np, kind), getattr(np, other))
