"""What `_mlx/shapeless.py` assumes about a shapeless trace."""

import mlx.core as mx
import pytest

from mlxidx._mlx import shapeless, tracing

pytestmark = pytest.mark.compiles


def test_only_a_shapeless_trace_is_seen_as_one():
    seen = []

    def note(x):
        seen.append(shapeless.detect())
        return mx.sum(x)

    for transform in mx.compile, mx.vmap, mx.grad, lambda function: function:
        transform(note)(mx.ones((2, 2)))
    assert seen == [False] * 4
    mx.compile(lambda x: note(x), shapeless=True)(mx.ones(2))
    mx.compile(mx.grad(note), shapeless=True)(mx.ones(2))
    assert seen[4:] == [True, True]
    assert not shapeless.is_shapeless()


def custom(x):
    function = mx.custom_function(mx.exp)
    function.vjp(lambda x, cotangent, result: cotangent * result)
    return function(x)


NEVER_REPLAYED = {
    "AsStrided": lambda x: mx.as_strided(x, (2,), (1,)),
    "Cholesky": lambda x: mx.linalg.cholesky(x, stream=mx.cpu),
    "CustomTransforms": custom,
    "Depends": lambda x: mx.depends([x], [x + 1])[0],
    "FFT": mx.fft.fft,
    "Inverse": lambda x: mx.linalg.inv(x, stream=mx.cpu),
    "LUF": lambda x: mx.linalg.lu_factor(x, stream=mx.cpu)[0],
    "Pad": lambda x: mx.pad(x, 1),
    "QRF": lambda x: mx.linalg.qr(x, stream=mx.cpu)[0],
    "Scatter": lambda x: x.at[mx.array([0])].add(1),
    "Slice": lambda x: x[1:],
    "Split": lambda x: mx.split(x, 2)[0],
    "SVD": lambda x: mx.linalg.svd(x, stream=mx.cpu)[0],
    "View": lambda x: x.view(mx.int32),
}


@pytest.mark.parametrize("name", shapeless._PRIMITIVES.split("|"))
def test_what_mlx_cannot_replay_is_found_in_the_graph(name):
    function = NEVER_REPLAYED[name]
    with pytest.raises(ValueError, match=f"{name}.* cannot infer output shapes"):
        mx.compile(lambda x: function(x), shapeless=True)(mx.ones((2, 2)))
    with pytest.raises(ValueError, match=f"f needs MLX's {name},"):
        shapeless.require_replayable("f", [function(mx.ones((2, 2)))])


def test_only_a_differentiation_makes_copies():
    has_copy = []

    def note(x):
        has_copy.append(tracing.is_differentiated(mx.array(x) + 1))
        return mx.sum(x)

    for function in note, mx.grad(note), lambda x: mx.jvp(note, [x], [x])[1]:
        mx.compile(lambda x, function=function: function(x), shapeless=True)(mx.ones(2))
    assert has_copy == [False, True, True]
