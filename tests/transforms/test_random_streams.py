"""`xp.random` under the transforms."""

import mlx.core as mx
import pytest
from support.helpers import assert_equal

import mlxidx as xp


def test_a_gradient_reaches_the_parameters():
    noise = xp.random.default_rng(0).standard_normal(3)
    found = xp.grad(lambda scale: xp.random.default_rng(0).normal(1, scale).sum())(xp.ones(3))
    assert_equal(found, noise)


@pytest.mark.compiles
@pytest.mark.usefixtures("unfused")
@pytest.mark.parametrize("compile", [xp.compile, mx.compile])
def test_a_compiled_function_continues_the_stream_of_its_state(compile):
    rng, twin = xp.random.default_rng(0), xp.random.default_rng(0)
    step = compile(lambda x: x + rng.integers(2**40, size=2), inputs=rng.state, outputs=rng.state)
    for _ in range(3):
        assert step(xp.asarray(0)).tolist() == twin.integers(2**40, size=2).tolist()
    assert_equal(rng.random(2), twin.random(2))


@pytest.mark.compiles
@pytest.mark.usefixtures("unfused")
def test_the_shared_stream_continues_in_a_compiled_function():
    def step(x):
        return x + xp.random.randint(2**40)

    def run(function):
        xp.random.seed(0)
        return [int(function(xp.asarray(0))) for _ in range(3)]

    assert len(set(run(step))) == 3
    assert run(xp.compile(step)) == run(step) == run(mx.compile(step, mx.random.state, mx.random.state))


@pytest.mark.compiles
def test_a_generator_that_would_repeat_says_what_to_do():
    ours = xp.random.default_rng(0)
    for draw in lambda x: x + ours.random(), lambda x: x + xp.random.default_rng().random():
        with pytest.raises(RuntimeError, match=r"inputs=rng\.state"):
            xp.compile(draw)(xp.zeros(()))


def test_a_checkpoint_sees_the_same_numbers_twice():
    ours = xp.random.default_rng(0)
    value, slope = xp.value_and_grad(xp.checkpoint(lambda x: x * xp.random.rand()))(xp.ones(()))
    assert value == slope
    with pytest.raises(RuntimeError, match="draw outside"):
        xp.grad(xp.checkpoint(lambda x: x * ours.random()))(xp.ones(()))
