"""What eager code refuses for its values, a compiled or mapped function refuses too."""

import mlx.core as mx
import numpy as np
import pytest

import mlxidx as xp

pytestmark = pytest.mark.usefixtures("unfused")


def written(x, key, values):
    x = xp.asarray(x, copy=True)
    x[key] = values
    return x


def table():
    return xp.reshape(xp.arange(6.0), (3, 2))


INDEX = [2, -3], [0, 3]
# A function, an input that it takes, and one that it refuses.
CASES = {
    "power": (lambda n: 2**n, [0, 3], [1, -2]),
    "inv": (xp.linalg.inv, [[1.0, 0], [0, 2]], [[1.0, 2], [2, 4]]),
    "solve": (lambda a: xp.linalg.solve(xp.stack([xp.eye(2), a]), xp.ones(2)), [[1.0, 0], [0, 2]], [[0.0, 0], [0, 1]]),
    "cholesky": (xp.linalg.cholesky, [[1.0, 0], [0, 4]], [[1.0, 0], [0, -4]]),
    "svdvals": (xp.linalg.svdvals, [[1.0, 0], [0, 4]], [[1.0, 0], [0, np.nan]]),
}


def mapped(function):
    """The second member of a batch, whose first is the function's good input."""
    return lambda good, x: xp.vmap(function)(xp.stack([good, x]))[1]


def with_grad(function):
    return lambda x: xp.value_and_grad(lambda w: (xp.sum(w * (result := function(x))), result))(xp.ones(()))[0][1]


def second(function):
    return lambda _, x: function(x)


TRANSFORMS = {
    "compile": lambda f: second(xp.compile(f)),
    "vmap": mapped,
    "compile of vmap": lambda f: xp.compile(mapped(f)),
    "vmap of compile": lambda f: mapped(xp.compile(f)),
    "vmap of vmap": lambda f: mapped(lambda x: xp.vmap(f)(x[None])[0]),
    "compile of grad": lambda f: second(xp.compile(with_grad(f))),
    "compile of checkpoint": lambda f: second(xp.compile(xp.checkpoint(f))),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    "transform", [pytest.param(name, marks=[pytest.mark.compiles] * ("compile" in name)) for name in TRANSFORMS]
)
def test_a_check_raises_the_eager_error(name, transform):
    function, good, bad = CASES[name][0], *map(xp.asarray, CASES[name][1:])
    with pytest.raises((IndexError, ValueError)) as eager:
        function(bad)
    transformed = TRANSFORMS[transform](function)
    for _ in range(2):
        np.testing.assert_allclose(transformed(good, good), function(good), rtol=1e-6, strict=True)
        with pytest.raises(eager.type) as caught:
            transformed(good, bad)
        assert str(caught.value) == str(eager.value)


@pytest.mark.compiles
def test_a_failed_call_changes_nothing():
    state, x = {"total": xp.zeros(1, dtype=xp.int64)}, xp.zeros(1)

    def step(x, n):
        x += 1
        state["total"] = state["total"] + 2**n

    compiled = xp.compile(step, state, state)
    with pytest.raises(ValueError, match="power -1"):
        compiled(x, xp.asarray([-1]))
    compiled(x, xp.asarray([3]))
    assert (x.tolist(), state["total"].tolist()) == ([1], [8])


@pytest.mark.compiles
def test_the_first_fault_is_raised_even_if_its_result_is_unused():
    with pytest.raises(ValueError, match="power -1;"):
        xp.compile(lambda n: (2**n, 2 ** (n - 1))[1])(xp.asarray([-1]))


def test_an_empty_batch_has_no_fault():
    assert xp.vmap(lambda n: 2**n)(xp.zeros((0, 2), dtype=xp.int32)).shape == (0, 2)


@pytest.mark.compiles
def test_inside_mlxs_own_transforms_nothing_is_checked():
    n = xp.asarray([[-1], [2]])
    own = mx.vmap(lambda n: xp.pow(2, n + 1 - 1))
    for function in own, xp.compile(own), mx.compile(xp.vmap(lambda n: 2**n)):
        assert function(n).tolist() == [[0], [4]]
    with pytest.raises(ValueError, match="power -2"):
        xp.compile(lambda n: own(n) + 2 ** (2 * n))(n)
