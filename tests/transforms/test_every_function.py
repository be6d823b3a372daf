"""Every public function gives under each transform what it gives eagerly. `cases` has the table."""

import re
import sys
import warnings
import zlib
from contextlib import suppress
from functools import partial

import mlx.core as mx
import numpy as np
import pytest
from support import table
from support.helpers import host

import mlxidx as xp
from mlxidx._mlx.traces import is_within

ROWS, NO_MEANING = table.load("transforms.cases")
SMALL = 4, 3
STEP = 1e-5

every_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.code)
pytestmark = pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")


def generator(row):
    return np.random.default_rng(zlib.crc32(row.code.encode()))


def is_inexact(x):
    return x.dtype.kind in "fc"


def noise(rng, like):
    values = rng.uniform(-1, 1, (2, *like.shape))
    return np.asarray(values[0] + 1j * values[1] if like.dtype.kind == "c" else values[0]).astype(like.dtype)


def draw(row, rng, dtype, sizes=SMALL):
    """The inputs of a row, as ndarrays."""
    arrays = [np.asarray(table.INPUTS[name](rng, *sizes)) for name in row.inputs]
    if dtype == "complex64":
        arrays = [np.asarray(x + 0.3j * noise(rng, x)) if is_inexact(x) else x for x in arrays]
    return [x.astype(dtype) if is_inexact(x) else x for x in arrays]


def run(function, arrays):
    return [host(xp.asarray(result)) for result in function(*map(xp.asarray, arrays))]


def dtypes_of(row):
    """float32, and complex64 if the row has floats and takes complex ones."""
    arrays = draw(row, generator(row), "complex64")
    try:
        run(row.function, arrays)
    except TypeError:
        return ["float32"]
    return ["float32", "complex64"][: 1 + any(map(is_inexact, arrays))]


def for_each_dtype(row, check):
    for dtype in dtypes_of(row):
        try:
            check(dtype)
        except TypeError as error:
            # MLX lacks most complex decompositions, and a transform must then say so.
            if dtype != "complex64" or "computed by NumPy" not in str(error):
                raise


def assert_all_close(results, expected, tolerance=1e-4):
    for result, wanted in zip(results, expected, strict=True):
        if is_inexact(wanted):
            scale = np.max(np.abs(wanted), initial=1, where=np.isfinite(wanted))
            np.testing.assert_allclose(result, wanted, rtol=0, atol=tolerance * scale, strict=True)
        else:
            np.testing.assert_array_equal(result, wanted, strict=True)


def test_no_function_is_left_out():
    public, called = set(table.public_functions()), {name for row in ROWS for name in row.calls}
    assert sorted(public - called - set(NO_MEANING)) == []
    assert sorted(set(NO_MEANING) - (public - called)) == []


@every_row
def test_eager(row):
    arrays = draw(row, generator(row), "float32")
    results = row.function(*map(xp.asarray, arrays))
    assert all(isinstance(result, xp.Array) for result in results)
    assert_all_close(run(lambda *given: row.function(*map(mx.array, given)), arrays), [host(x) for x in results], 0)


@pytest.mark.compiles
@pytest.mark.usefixtures("unfused")
@every_row
def test_compiled(row):
    rng, compiled = generator(row), xp.compile(row.function)

    def check(dtype):
        for _ in range(2):  # The second call is a replay, with other values.
            arrays = draw(row, rng, dtype)
            assert_all_close(run(compiled, arrays), run(row.function, arrays))

    if row.needs_values:
        with pytest.raises(ValueError, match="unknown under compile"):
            check("float32")
    else:
        for_each_dtype(row, check)


@pytest.mark.compiles
@pytest.mark.usefixtures("unfused")
def test_no_size_is_printed_into_a_kernel(monkeypatch):
    """MLX names a kernel by its constants without gaps, so the sizes 1 and 23 could run the kernel of 12 and 3."""
    numbers = {SMALL: set(), (7, 5): set()}

    def noting(operation):
        def call(*operands, **options):
            caller = sys._getframe(1).f_globals["__name__"]
            if caller.startswith("mlxidx") and is_within("compile"):
                numbers[sizes].update((caller, x) for x in operands if type(x) in (int, float) and abs(x) > 2)
            return operation(*operands, **options)

        return call

    for name in "add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "floordiv", "mod", "lt", "le", "gt", "ge", "eq":
        monkeypatch.setattr(mx.array, f"__{name}__", noting(getattr(mx.array, f"__{name}__")))
    for name in "where", "minimum", "maximum", "clip", "equal":
        monkeypatch.setattr(mx, name, noting(getattr(mx, name)))
    for sizes in numbers:
        for row in ROWS:
            with suppress(ValueError, IndexError):  # The row needs values, or is not made for these sizes.
                xp.compile(row.function)(*map(xp.asarray, draw(row, generator(row), "float32", sizes)))
        xp.compile(lambda x, i: x[i].__setitem__(..., 1))(xp.zeros(sizes), xp.argmax(xp.ones(2)))
    assert numbers[SMALL]
    assert numbers[7, 5] - numbers[SMALL] == set()


def replay_shapeless(row, dtype, sizes):
    """Trace at the first of `sizes` and replay at all. Return whether it was refused, which must come with advice."""
    rng, compiled = generator(row), mx.compile(lambda *arrays: row.function(*arrays), shapeless=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for size in sizes:
            try:
                arrays = draw(row, rng, dtype, size)
                expected = run(row.function, arrays)
            except (ValueError, IndexError, ZeroDivisionError):  # The row is not made for these sizes.
                continue
            try:
                results = run(compiled, arrays)
            except ValueError as error:
                said = " ".join(map(str, [error, *(warning.message for warning in caught)]))
                assert re.search("leave out shapeless=True|unknown under compile", said), said
                return True
            assert_all_close(results, expected)
    return False


@pytest.mark.compiles
@pytest.mark.usefixtures("unfused")
@every_row
def test_shapeless(row):
    def check(dtype):
        is_refused = replay_shapeless(row, dtype, [SMALL, (6, 3), (3, 5)])
        if dtype == "float32":
            assert not (is_refused and row.replays)
            # Single, empty and long axes take other branches.
            for sizes in [(1, 1), SMALL], [SMALL, (1, 1)], [(0, 3), SMALL], [(70, 3), SMALL]:
                if replay_shapeless(row, dtype, sizes) and is_refused:
                    break

    for_each_dtype(row, check)


@pytest.mark.compiles
@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("row", [row for row in ROWS if not row.needs_values], ids=lambda row: row.code)
def test_compiled_shapeless(row):
    """Our own `compile` refuses nothing."""
    rng, compiled = generator(row), xp.compile(row.function, shapeless=True)
    for size in SMALL, (6, 3):
        arrays = draw(row, rng, "float32", size)
        try:
            expected = run(row.function, arrays)
        except ValueError:  # The row is not made for these sizes.
            continue
        assert_all_close(run(compiled, arrays), expected)


@every_row
def test_mapped(row):
    rng = generator(row)
    names = [name for name in row.inputs if name not in row.unmapped.split()]

    def check(dtype, mapped):
        first, second = draw(row, rng, dtype), draw(row, rng, dtype)
        axes = tuple(0 if name in mapped else None for name in row.inputs)
        second = [x if axis is None else y for x, y, axis in zip(first, second, axes, strict=True)]
        batch = [x if axis is None else np.stack([x, y]) for x, y, axis in zip(first, second, axes, strict=True)]
        results = run(xp.vmap(row.function, axes if len(axes) > 1 else 0), batch)
        pairs = zip(run(row.function, first), run(row.function, second), strict=True)
        assert_all_close(results, [np.stack(pair) for pair in pairs])

    if row.needs_values:
        with pytest.raises(ValueError, match="unknown under compile and vmap"):
            check("float32", names)
        return
    for_each_dtype(row, partial(check, mapped=names))
    for name in names if len(names) > 1 else ():
        for_each_dtype(row, partial(check, mapped=[name]))


def of_floats(row, arrays):
    """The row as a function from its inexact inputs to its inexact results."""

    def function(*floats):
        given = iter(floats)
        results = row.function(*(next(given) if is_inexact(x) else xp.asarray(x) for x in arrays))
        return [result for result in results if xp.isdtype(result.dtype, ("real floating", "complex floating"))]

    return function


def differences(function, point, direction):
    """The difference quotients to the left and to the right, in double precision."""
    wide = [x.astype(np.result_type(x, np.float64)) for x in point]
    values = [
        run(function, [x + h * d.astype(x.dtype) for x, d in zip(wide, direction, strict=True)])
        for h in (-STEP, 0, STEP)
    ]
    with np.errstate(invalid="ignore"):
        return [[np.asarray((b - a) / STEP) for a, b in zip(*values[at : at + 2], strict=True)] for at in (0, 1)]


def is_smooth(function, point, direction, rng):
    """Whether the slopes are linear in the direction, from both sides."""
    other = [noise(rng, x) for x in point]
    both = [a + b for a, b in zip(direction, other, strict=True)]
    (left, right), second, third = (differences(function, point, d) for d in (direction, other, both))
    slopes = zip(left, right, second[1], third[1], strict=True)
    return all(np.allclose(a, b, atol=1e-3) and np.allclose(b + c, d, atol=1e-3) for a, b, c, d in slopes)


def inner(first, second):
    return sum(float(np.vdot(x, y).real) for x, y in zip(first, second, strict=True))


def check_derivatives(function, point, rng, *, may_be_singular=False):
    """Both modes match finite differences. At a kink they are finite, and at a pole or a jump anything goes."""
    direction = [noise(rng, x) for x in point]
    try:
        left, right = differences(function, point, direction)
    except ValueError:  # As for a singular matrix.
        if may_be_singular:
            return
        raise
    is_bounded = all(np.all(np.abs(slope) < 100) for slope in left + right)
    if not left or (may_be_singular and not is_bounded):
        return
    primals = [xp.asarray(x) for x in point]
    cotangents = [noise(rng, result) for result in run(function, point)]
    gradients = [host(x) for x in xp.vjp(function, primals, [xp.asarray(x) for x in cotangents])[1]]
    tangents = [host(x) for x in xp.jvp(function, primals, [xp.asarray(x) for x in direction])[1]]
    assert [(x.shape, x.dtype) for x in gradients + tangents] == [(x.shape, x.dtype) for x in point + cotangents]
    assert all(np.isfinite(x).all() for x in gradients + tangents)
    if may_be_singular and not is_smooth(function, point, direction, rng):
        return
    slopes = [np.asarray((a + b) / 2).astype(x.dtype) for a, b, x in zip(left, right, tangents, strict=True)]
    assert_all_close(tangents, slopes, 2e-3)
    size = inner(map(np.abs, cotangents), map(np.abs, slopes))
    assert inner(gradients, direction) == pytest.approx(inner(cotangents, slopes), abs=1e-3 * (1 + size))


@every_row
def test_derivatives(row):
    rng = generator(row)

    def check(dtype):
        arrays = draw(row, rng, dtype)
        function, point = of_floats(row, arrays), list(filter(is_inexact, arrays))
        if point:
            check_derivatives(function, point, rng)
            for share in 0.4, 1:
                zeroed = [np.where(rng.random(x.shape) < share, 0, x) for x in point]
                check_derivatives(function, zeroed, rng, may_be_singular=True)

    if row.no_derivative:
        with pytest.raises((ValueError, TypeError), match=r"(?i)not implemented|no derivative|cannot trace"):
            check("float32")
    else:
        for_each_dtype(row, check)
