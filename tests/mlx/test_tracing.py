"""MLX has no flag for a traced array, so each of these probes rests on a side effect."""

import mlx.core as mx
import pytest

from mlxidx._mlx import tracing

TRANSFORMS = {
    "grad": lambda function, x: mx.grad(function)(x),
    "vjp": lambda function, x: mx.vjp(function, [x], [mx.array(1.0)]),
    "jvp": lambda function, x: mx.jvp(function, [x], [x]),
    "vmap": lambda function, x: mx.vmap(function)(x),
    "compile": lambda function, x: mx.compile(function)(x),
}
HIDE_VALUES = {"vmap", "compile"}

under_each_transform = pytest.mark.parametrize("transform", TRANSFORMS)


def seen_under(transform, probe):
    """What `probe` makes of an argument that `transform` is tracing."""
    seen = []

    def function(x):
        seen.append(probe(x))
        return mx.sum(x)

    TRANSFORMS[transform](function, mx.ones((3, 3)))
    [answer] = seen
    return answer


def is_lazy(x, tmp_path):
    mx.export_to_dot(str(tmp_path / "graph.dot"), x)
    return "->" in (tmp_path / "graph.dot").read_text()


@pytest.fixture
def may_be_traced():
    """The probe, past the first call for these ranks, at which it cannot tell."""
    vector, matrix = mx.ones(2), mx.ones((2, 2))
    for arrays in [vector], [matrix], [vector, vector], [vector, matrix]:
        tracing.may_be_traced(*arrays)
    return tracing.may_be_traced


def test_the_quick_probe_clears_plain_arrays_of_any_shape(may_be_traced):
    assert may_be_traced(mx.ones(7)) is False
    assert may_be_traced(mx.ones(5), mx.ones((4, 9)) + 1) is False


@under_each_transform
def test_the_quick_probe_finds_a_tracer_in_any_place(may_be_traced, transform):
    assert seen_under(transform, may_be_traced) is True
    assert seen_under(transform, lambda x: may_be_traced(mx.ones(2), x + 1)) is True


@under_each_transform
def test_the_quick_probe_clears_a_constant_under_a_transform(may_be_traced, transform):
    assert seen_under(transform, lambda _: may_be_traced(mx.ones(2))) is False


def test_the_quick_probe_starts_no_work(may_be_traced, tmp_path):
    x = mx.ones(2) + 1
    may_be_traced(x)
    assert is_lazy(x, tmp_path)


@pytest.mark.parametrize("dtype", [mx.float32, mx.int64, mx.float64], ids=str)
def test_a_plain_array_is_not_traced(dtype):
    assert tracing.is_traced(mx.array([1, 2], dtype)) is False


@under_each_transform
def test_what_a_transform_sees_is_traced(transform):
    probes = seen_under(transform, lambda x: [tracing.is_traced(y) for y in (x, x + 1, mx.ones(2))])
    assert probes == [True, True, False]


@pytest.mark.parametrize("transform", sorted(TRANSFORMS.keys() - HIDE_VALUES))
def test_a_tracer_that_was_read_is_still_traced(transform):
    assert seen_under(transform, lambda x: [tracing.can_read(x), tracing.is_traced(x)]) == [True, True]


@under_each_transform
def test_only_compile_and_vmap_hide_values(transform):
    readable = seen_under(transform, lambda x: [tracing.can_read(y) for y in (x, x + 1, mx.ones(2))])
    assert readable == [transform not in HIDE_VALUES] * 2 + [True]


@under_each_transform
def test_no_tracer_can_be_scheduled(transform):
    assert seen_under(transform, lambda x: tracing.schedule(mx.ones(2), x + 1)) is False


@pytest.mark.parametrize("evaluate", ["can_read", "schedule"])
def test_evaluation_lets_go_of_the_graph(evaluate, tmp_path):
    x = mx.ones(2) + 1
    assert is_lazy(x, tmp_path)
    assert getattr(tracing, evaluate)(x) is True
    assert not is_lazy(x, tmp_path)


def test_probing_leaves_the_derivative_alone():
    def cube(x):
        square = x * x
        for probe in tracing.is_traced, tracing.schedule, tracing.can_read, tracing.may_be_traced:
            probe(square)
        return square * x

    assert mx.grad(cube)(mx.array(2.0)).item() == 12
    assert mx.grad(mx.grad(cube))(mx.array(5.0)).item() == 30
