"""How MLX calls the rules of `mx.custom_function`, on which `_autodiff` rests."""

import mlx.core as mx
import pytest


@pytest.mark.parametrize(("count", "kind"), [(1, mx.array), (2, tuple)])
def test_a_lone_primal_or_tangent_comes_bare_and_several_in_a_tuple(count, kind):
    seen, x = [], mx.array(1.0)
    function = mx.custom_function(lambda *arrays: [arrays[0] * 2])
    function.vjp(lambda primals, cotangents, results: seen.append(type(primals)) or primals)
    function.jvp(lambda primals, tangents: seen.extend([type(primals), type(tangents)]) or [x])
    mx.vjp(function, [x] * count, [x])
    mx.jvp(function, [x] * count, [x] * count)
    assert seen == [kind] * 3


def test_a_primal_without_a_tangent_has_none():
    seen, x = [], mx.array(1.0)
    function = mx.custom_function(lambda a, b: a * b)
    function.jvp(lambda primals, tangents: seen.extend(t is None for t in tangents) or x)
    mx.jvp(lambda b: function(mx.array(2.0), b), [x], [x])
    assert seen == [True, False]


def test_the_body_may_evaluate_without_losing_the_rule():
    function = mx.custom_function(lambda x: mx.array(x.item() * 2))
    function.vjp(lambda x, cotangent, result: cotangent * 7)
    assert mx.grad(lambda x: function(x * 3))(mx.array(1.0)).item() == 21


def test_a_complex_gradient_is_the_conjugate_of_the_derivative():
    [gradient] = mx.vjp(lambda z: z * z, [mx.array(1 + 2j)], [mx.array(1 + 0j)])[1]
    assert gradient.item() == 2 - 4j
