"""Every route of indexing, on more than 2**31 elements. It needs 13 GB: set MLXIDX_TEST_HUGE=1 to run it."""

import os

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import assert_equal

import mlxidx as xp

pytestmark = pytest.mark.skipif(not os.environ.get("MLXIDX_TEST_HUGE"), reason="set MLXIDX_TEST_HUGE=1 to run it")

SIDE = 46_400
# In row-major order: the start, both sides of 2**31, and the last rows, which lie wholly beyond it.
FLAT = np.array([5, 2**31 - 1, 2**31, 2**31 + 1, (SIDE - 2) * SIDE + 7, SIDE**2 - 1])
ROWS, COLUMNS = np.divmod(FLAT, SIDE)
VALUES = np.array([11, 12, 13, 14, 15, 16], "uint8")


@pytest.fixture(scope="module")
def matrix():
    values = np.zeros((SIDE, SIDE), "uint8")
    values[ROWS, COLUMNS] = VALUES
    return xp.asarray(values)


@pytest.fixture
def x(matrix):
    yield xp.asarray(matrix, copy=True)
    mx.clear_cache()


def assert_marks(result, values):
    """`result` has `values` at the marked places, as NumPy reads it, and zeros at all others."""
    result = np.asarray(result).reshape(-1)
    np.testing.assert_array_equal(result[FLAT], values)
    assert np.count_nonzero(result) == np.count_nonzero(values)


def marked_rows(rows):
    expected = np.zeros((len(rows), SIDE), "uint8")
    for row, column, value in zip(ROWS, COLUMNS, VALUES, strict=True):
        expected[np.equal(rows, row), column] = value
    return expected


def test_basic_reads(x):
    assert [int(x[row, column]) for row, column in zip(ROWS, COLUMNS, strict=True)] == VALUES.tolist()
    assert_equal(x[-2:] + 0, marked_rows([SIDE - 2, SIDE - 1]))
    assert_equal(x[::-1, ::-1][:2].copy(), marked_rows([SIDE - 1, SIDE - 2])[:, ::-1])
    assert_equal(xp.flatnonzero(x.T[7]), np.array([SIDE - 2]))
    assert_equal(x[:: SIDE - 1, :: SIDE - 1].copy(), np.array([[0, 0], [0, 16]], "uint8"))


def test_basic_writes(x):
    x[-1] = 0
    x[-2, 1::2] += x[-2, 1::2]
    x[int(ROWS[2])][int(COLUMNS[2])] = 99
    assert_marks(x, [11, 12, 99, 14, 30, 0])


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_reads_by_indices(x, dtype):
    rows, columns = xp.asarray(ROWS, dtype=dtype), xp.asarray(COLUMNS, dtype=dtype)
    assert_equal(x[rows, columns], VALUES)
    assert_equal(x.T[columns - SIDE, rows], VALUES)
    assert_equal(x.at[rows, columns].get(mode="clip"), VALUES)
    assert_equal(x[rows], marked_rows(ROWS))
    assert_equal(x[rows[-1]], marked_rows(ROWS[-1:])[0])
    assert_equal(xp.take(x, columns, axis=1)[rows, xp.arange(6)], VALUES)
    assert_equal(xp.take_along_axis(x, xp.full((SIDE, 1), 7, dtype=dtype), axis=1)[-2:, 0], np.array([15, 0], "uint8"))


@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
def test_flat_take(x, mode):
    assert_equal(xp.take(x, xp.asarray(FLAT), mode=mode), VALUES)


def test_flat_put_and_its_bounds(x):
    with pytest.raises(IndexError, match=str(SIDE**2)):
        xp.put(x, [SIDE**2], 1)
    xp.put(x, xp.asarray(FLAT), VALUES + 100)
    assert_marks(x, VALUES + 100)


def test_writes_by_indices(x):
    x[xp.asarray(ROWS[:4]), xp.asarray(COLUMNS[:4])] = xp.asarray(VALUES[:4] * 2)
    x[xp.asarray([SIDE - 1])] = xp.asarray(0, dtype=xp.uint8)
    assert_marks(x, [22, 24, 26, 28, 15, 0])


def test_one_value_for_many_narrow_rows():
    x, rows = xp.zeros((2**30 + 1, 2), dtype=xp.uint8), xp.asarray([0, 2**30, 7])
    x[rows] = xp.asarray(5, dtype=xp.uint8)
    assert_equal(x.at[rows].add(1)[rows], np.full((3, 2), 6, "uint8"))


def test_put_along_axis(x):
    xp.put_along_axis(x, xp.full((SIDE, 1), 7), 0, 1)
    assert_marks(x, [11, 12, 13, 14, 0, 16])


@pytest.mark.parametrize(("name", "expected"), [("set", [2] * 6), ("add", VALUES + 4), ("min", [2] * 6)])
def test_at(x, name, expected):
    assert_marks(getattr(x.at[np.tile(ROWS, 2), np.tile(COLUMNS, 2)], name)(2), expected)


def test_mask_reads(x):
    assert_equal(x[x > 11], VALUES[1:])
    assert_equal(x[xp.arange(SIDE) >= SIDE - 2], marked_rows([SIDE - 2, SIDE - 1]))


def test_mask_writes(x):
    x[x > 14] = 1
    x[x > 12] = xp.asarray([2, 3], dtype=xp.uint8)
    assert_marks(x, [11, 12, 2, 3, 1, 1])


def test_nonzero(x):
    assert_equal(xp.flatnonzero(x), FLAT)
    assert_equal(xp.stack(xp.nonzero(x)), np.stack([ROWS, COLUMNS]))


def test_diagonals(x):
    assert_equal(xp.diag(x)[-2:].copy(), np.array([0, 16], "uint8"))
    xp.fill_diagonal(x, 0)
    assert_marks(x, [11, 12, 13, 14, 15, 0])


def test_diag_builds_the_matrix():
    vector = (np.arange(SIDE) % 255 + 1).astype("uint8")
    result = np.asarray(xp.diag(xp.asarray(vector)))
    np.testing.assert_array_equal(result.diagonal(), vector)
    assert np.count_nonzero(result) == SIDE
