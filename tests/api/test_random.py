"""`xp.random`: each distribution by a seeded statistical test, and NumPy's shapes, dtypes and errors."""

import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import INTEGERS, assert_equal, host
from support.twins import _run, assert_refused

import mlxidx as xp
from mlxidx._indexing import facts

N = 40_000


@pytest.fixture
def ours():
    return xp.random.default_rng(0)


def assert_follows(sample, cdf):
    """Kolmogorov and Smirnov's test, at a level of 1 in 10,000."""
    levels = cdf(np.sort(host(sample).astype(float), axis=None))
    steps = np.arange(levels.size + 1) / levels.size
    assert max((levels - steps[:-1]).max(), (steps[1:] - levels).max()) < 2.23 / math.sqrt(levels.size)


def assert_frequencies(outcomes, chances):
    """Each outcome's count is within 4.5 standard deviations of its expectation."""
    outcomes, chances = np.asarray(outcomes).ravel().astype(int), np.asarray(chances)
    counts, expected = np.bincount(outcomes, minlength=len(chances)), outcomes.size * chances
    assert np.all(np.abs(counts - expected) <= 4.5 * np.sqrt(expected * (1 - chances))), counts


def assert_all_orders_alike(rows):
    orders = list(itertools.permutations(range(3)))
    assert_frequencies([orders.index(tuple(row)) for row in np.asarray(rows).tolist()], [1 / 6] * 6)


def normal_cdf(z):
    return (1 + np.vectorize(math.erf)(z / math.sqrt(2))) / 2


CONTINUOUS = {
    "random": (lambda rng: rng.random(N), lambda x: x),
    "uniform": (lambda rng: rng.uniform(-1, 3, N), lambda x: (x + 1) / 4),
    "standard_normal": (lambda rng: rng.standard_normal(N), normal_cdf),
    "normal": (lambda rng: rng.normal(2, xp.full(N, 3.0)), lambda x: normal_cdf((x - 2) / 3)),
    "exponential": (lambda rng: rng.exponential(2, N), lambda x: 1 - np.exp(-x / 2)),
    "rand": (lambda _: xp.random.rand(N // 2, 2), lambda x: x),
    "randn": (lambda _: xp.random.randn(2, N // 2), normal_cdf),
    "module random": (lambda _: xp.random.random(N), lambda x: x),
    "module uniform": (lambda _: xp.random.uniform(0, 2, N), lambda x: x / 2),
    "module standard_normal": (lambda _: xp.random.standard_normal(N), normal_cdf),
    "module exponential": (lambda _: xp.random.exponential(size=N), lambda x: 1 - np.exp(-x)),
    "module normal": (lambda _: xp.random.normal(1, 1, N), lambda x: normal_cdf(x - 1)),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", CONTINUOUS)
def test_floats_follow_their_distribution(ours, name, dtype, request):
    if dtype == "float64":
        request.getfixturevalue("float64_default")
    xp.random.seed(0)
    draw, cdf = CONTINUOUS[name]
    first, second = draw(ours), draw(ours)
    assert first.dtype == xp.dtype(dtype)
    assert_follows(first, cdf)
    values = host(first).ravel()
    for other in host(second).ravel(), np.roll(values, 1):
        assert abs(np.corrcoef(values, other)[0, 1]) < 4.5 / math.sqrt(N)


def test_float64_has_53_random_bits(ours):
    assert_frequencies(host(ours.random(N, xp.float64)) * 2**53 % 4, [1 / 4] * 4)


@pytest.mark.parametrize("dtype", [xp.float16, xp.bfloat16])
def test_narrow_floats_stay_below_1(ours, dtype):
    sample = ours.random(N, dtype)
    assert sample.dtype == dtype
    assert 0 <= sample.min() < sample.max() < 1


@pytest.mark.parametrize(
    ("low", "high"),
    [(0, 7), (-3, 3), (0, 3 * 2**30), (0, 2**32), (5, 3 * 2**40), (-(2**63), 2**62), (-(2**63), 2**63)],
)
def test_integers_are_uniform_in_their_high_and_low_digits(ours, low, high):
    """Spans of 3 * 2**k show the bias of a remainder, and of a fraction with too few bits."""
    offsets, span = [value - low for value in ours.integers(low, high, N).tolist()], high - low
    assert min(offsets) >= 0
    assert max(offsets) < span
    parts = min(span, 12)
    assert_frequencies([offset * parts // span for offset in offsets], [1 / parts] * parts)
    assert_frequencies([offset % parts for offset in offsets], [1 / parts] * parts)


@pytest.mark.parametrize("dtype", [*INTEGERS, "bool"])
def test_integers_reach_both_ends_of_a_dtype(ours, dtype):
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for first in low, high - 1:
        assert_equal(xp.unique(ours.integers(first, first + 2, 64, dtype)), np.array([first, first + 1], dtype))
    assert_frequencies(host(ours.integers(low, high, 4000, dtype, endpoint=True)) > (low + high) // 2, [0.5, 0.5])


def test_integers_take_arrays_of_bounds(ours):
    sample = host(ours.integers([-2, 2**62], xp.asarray([1, 2**62 + 3]), (N // 2, 2)))
    assert_frequencies(sample - [-2, 2**62], [1 / 3] * 3)
    assert_frequencies(ours.integers(xp.full(N, 3, dtype=xp.int8), endpoint=True), [1 / 4] * 4)


def test_many_integers_are_uniform_too():
    xp.random.seed(1)
    assert_frequencies(xp.random.randint(5, size=2**18), [1 / 5] * 5)


def test_random_indices_know_their_range(ours):
    assert facts.known_range(ours.integers(-2, 9, 5, xp.int32)) == (-2, 8)
    assert facts.known_range(xp.random.randint(9, size=(2, 3))) == (0, 8)
    assert facts.known_range(ours.choice(9, (2, 2))) == (0, 8)


def test_permutations_are_uniform(ours):
    rows = xp.tile(xp.arange(3), (3000, 1))
    assert_all_orders_alike(ours.permuted(rows, axis=1))
    assert_all_orders_alike(ours.permuted(rows.T, axis=0).T)
    xp.random.seed(0)
    for draw in ours.permutation, xp.random.permutation, lambda n: ours.choice(n, n, replace=False):
        assert_all_orders_alike([host(draw(3)) for _ in range(240)])
    assert_frequencies(host(ours.permutation(N))[: N // 10] * 4 // N, [1 / 4] * 4)


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
def test_shuffles_keep_every_slice(ours, dtype):
    values = (np.arange(60).reshape(20, 3) + 2**53 - 60).astype(dtype)
    x, ndarray, items = xp.asarray(values), values.copy(), list(range(20))
    ours.shuffle(x[:10])
    assert_equal(x[10:], values[10:])
    ours.shuffle(x.T, axis=1)
    ours.shuffle(ndarray)
    xp.random.shuffle(items)
    for result in x, ndarray, values[items], ours.permutation(values), ours.permutation(values.T, 1).T:
        assert not np.array_equal(np.asarray(result), values)
        assert_equal(xp.unique(result, axis=0), values)
    assert ours.permuted(x, out=x) is x
    assert_equal(xp.sort(x, axis=None), values.ravel())


def test_choices_follow_their_probabilities(ours):
    p = [0, 0.1, 0.6, 0, 0.3, 0]
    xp.random.seed(0)
    assert_frequencies(ours.choice(6, N, p=p), p)
    assert_frequencies(xp.random.choice([0, 1, 2], N), [1 / 3] * 3)
    pairs = np.array([host(ours.choice(6, 2, False, p)) for _ in range(600)])
    chances = [[a * b / (1 - a) * (i != j) for j, b in enumerate(p)] for i, a in enumerate(p)]
    assert_frequencies(pairs @ [6, 1], np.ravel(chances))


def test_small_probabilities_are_not_swallowed(ours):
    p = np.full(2**16 + 1, 2.0**-26, "f")
    p[0] = 1 - 2.0**-10
    assert_frequencies(host(ours.choice(len(p), 200_000, p=p)) > 0, [p[0], 1 - p[0]])


@pytest.mark.parametrize("candidates", [70_000, 10**15])
def test_few_of_many_are_distinct(ours, candidates):
    picks = host(ours.choice(candidates, 4000, replace=False))
    assert len(set(picks)) == 4000
    for half in picks[:2000], picks[2000:]:
        assert_frequencies(half * 4 // candidates, [1 / 4] * 4)


CALLS = """
rng.random(), rng.random((2, 0)), rng.random(3, np.float32), rng.random(out=np.zeros(2)), rng.standard_normal((2, 3))
rng.normal([[0], [1]], [1, 2, 3]), rng.normal(0, [1, 2], (3, 2)), rng.uniform([0, 1], 2), rng.exponential([1, 2])
rng.integers(3), rng.integers(0, size=0), rng.integers(1, 1, 2, endpoint=True), rng.integers([1, 2], 5, dtype="uint8")
rng.integers(np.array(3), 5.0, (2, 1)), rng.choice(3), rng.choice([1.5, 2], (2, 3))
rng.choice(np.eye(3), 2, False, axis=1), rng.choice(2, ())
rng.choice(np.eye(3)), rng.choice(0, 0), rng.choice([], 0), rng.choice(3, 0, False), rng.choice(2, p=[1, 0])
rng.permutation(0), rng.permutation([[1, 2]]), rng.permuted(np.eye(2)), rng.permuted(np.zeros((0, 2)), axis=0)
np.random.rand(), np.random.randn(2, 1), np.random.randint(1, 3, (2, 2), np.int8), np.random.choice(4, 2, False)
""".strip().splitlines()


@pytest.mark.usefixtures("float64_default")
@pytest.mark.parametrize("code", CALLS)
def test_shapes_and_dtypes_are_numpys(code):
    code = f"rng = np.random.default_rng(0); {code}"
    for result, expected in zip(_run(code, xp, {})[0], _run(code, np, {})[0], strict=True):
        assert (host(result).shape, host(result).dtype) == (np.shape(expected), np.asarray(expected).dtype)
        assert xp.isscalar(result) or not np.isscalar(expected)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("random(-1)", "-1"),
        ("random(2, int)", "int64"),
        ("random(3, 'float32', v)", "out has shape"),
        ("normal(0, -1)", "negative"),
        ("normal(0, -v)", "negative"),
        ("normal(v, 1, 3)", "broadcast"),
        ("normal(x, 1, 4)", "broadcast"),
        ("exponential(-1)", "negative"),
        ("uniform(1, 0)", "less than low"),
        ("uniform(0, np.inf)", "finite"),
        ("integers(0)", "no integer"),
        ("integers([1, 5], 5)", "no integer"),
        ("integers(257, dtype='uint8')", "0 to 255"),
        ("integers(-1, 3, dtype='uint8')", "0 to 255"),
        ("integers(2**63 + 1)", "high is out of bounds"),
        ("integers(3, dtype=float)", "float64"),
        ("choice(0)", "1 of 0"),
        ("choice(1.5)", "1.5"),
        ("choice(3, 4, False)", "4 of 3"),
        ("choice(3, p=[0.5, 0.5])", r"\(3,\)"),
        ("choice(2, p=[0.5, 0.6])", "sum to 1"),
        ("choice(2, p=[-0.5, 1.5])", "nonnegative"),
        ("choice(2, p=[np.nan, 1])", "nonnegative"),
        ("choice(2, 2, False, [0, 1])", "fewer nonzero"),
        ("permutation(x, 2)", "axis 2"),
        ("shuffle(s)", "axis"),
        ("shuffle((1, 2))", "list"),
    ],
)
def test_bad_arguments_get_numpys_errors(code, message):
    assert_refused(f"np.random.default_rng(0).{code}", message)


def test_a_seed_repeats_its_stream():
    seeds = 0, 1, 2**64, 2**200, [1, 2], None, None
    assert len({tuple(xp.random.default_rng(seed).random(2).tolist()) for seed in seeds}) == len(seeds)
    first = xp.random.default_rng(5)
    expected = first.random(3)
    for seed in np.int8(5), xp.asarray(5), np.random.SeedSequence(5):
        assert_equal(xp.random.default_rng(seed).random(3), expected)
    assert xp.random.default_rng(first) is first
    assert_equal(pickle.loads(pickle.dumps(first)).random(3), first.random(3))
    runs = [(xp.random.seed(3), xp.random.rand(2).tolist(), mx.random.uniform().item()) for _ in range(2)]
    assert runs[0] == runs[1]
    with pytest.raises(ValueError, match="non-negative"):
        xp.random.default_rng(-1)


def test_the_stream_is_the_same_on_every_device():
    assert xp.random.default_rng(0).integers(1000, size=4).tolist() == [492, 241, 837, 105]


def test_threads_draw_different_numbers(ours):
    ours.random(2)
    for draw in lambda _: ours.integers(2**62), lambda _: xp.random.randint(2**62):
        with ThreadPoolExecutor(4) as pool:
            assert len({int(x) for x in pool.map(draw, range(40))}) == 40


def test_a_missing_distribution_says_what_to_use(ours):
    with pytest.raises(AttributeError, match=r"no attribute 'poisson'; use numpy\.random\.poisson"):
        ours.poisson(3)
