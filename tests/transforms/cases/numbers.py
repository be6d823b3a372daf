"""NumPy's further functions of numbers, its products, and its order statistics."""

from support.table import Row

ROWS = [
    Row("exp2(x), float_power(p, y), sinc(x), angle(x + 3)", replays=True),
    "fmod(x, p), fmod(k, l)",
    Row("divmod(x, p), deg2rad(x), rad2deg(x), isposinf(x), isneginf(x)", replays=True),
    Row("linalg.norm(x), linalg.norm(x, axis=0), inner(x, y), dot(x.T, y), outer(v, x)", replays=True),
    Row("fmax(x, y), fmin(x, where(b, y, nan)), nan_to_num(where(b, x, nan))", replays=True),
    "isreal(x), iscomplex(x)",
    "isclose(x, y[0], atol=1), isclose(k[0], l), fmax(s, x), fmod(k[0], l), asarray(array_equal(x, y, True))",
    Row(
        "isclose(x, y, atol=1), isclose(k, l), asarray(allclose(x, y, atol=3)), asarray(array_equal(k, l))",
        replays=True,
    ),
    "z = where(triu(tril(b | ~b)), nan, x); nansum(z, 0), nanmean(z, 1), nanvar(z), nanstd(z, 0), nancumsum(z)",
    "z = where(triu(tril(b | ~b)), nan, x); nanmin(z, 0), nanmax(z), nanargmin(z, 1), nanargmax(z)",
    "z = where(triu(tril(b | ~b)), nan, x); nanprod(z, 1), nancumprod(z, 0)",
    "average(x), average(x, 1, p + 1, True), ptp(x, 0)",
    "cov(x, y), cov(x, rowvar=False, aweights=exp(real(v))), corrcoef(x)",
    "gradient(x, 0.5), gradient(x, 10 * up + 30, axis=0, edge_order=2)",
    Row("interp(x, up, v)", unmapped="up"),
    "logspace(s, v, 3), geomspace(p, 3, 4)",
    "dot(x.T, y), dot(v, swapaxes(t, 0, 1)), vdot(x, y), inner(x, y), outer(v, x)",
    "kron(x, y), cross(t, t[0]), convolve(v, w), polyval(v, x)",
    "einsum('ij,ijk,i->k', x, t, v), einsum('ii', a), einsum('ij,lj', k, k)",
    "linalg.norm(x), linalg.norm(x, 1), linalg.multi_dot([v, x, y.T, w])",
    "linalg.lstsq(a[:, :2], v)",
    "fft.fft2(x), fft.ifft2(x), fft.irfft2(x)",
    "fft.rfft2(x)",
    "lexsort((x, k)), sort_complex(x)",
    "median(x), median(x, 0), nanmedian(where(triu(tril(b | ~b)), nan, x), 1)",
    "quantile(x, [0.3, 1], 0), percentile(x, 40, method='nearest'), quantile(v, p[0] / 2.5 + 0.01)",
    "z = where(triu(tril(b | ~b)), nan, x); nanquantile(z, 0.6, 0), nanpercentile(z, [40, 70])",
    "quantile(x, [0.2, 0.7], 1, method='inverted_cdf', weights=k + 1)",
    Row("digitize(x, up), digitize(x, flip(up))", unmapped="up"),
    Row("histogram(x, up, weights=y)[0], histogram(x, 3, (-1, 1)), histogram(k, 2, (0, 3))", unmapped="up"),
    "random.seed(1); x + random.rand(3) + random.randn(3) + random.random(3), k + random.randint(9, size=3)",
    "random.seed(1); x + random.normal(1, 2, 3) + random.uniform(1, 2, 3)",
    "random.seed(1); x + random.standard_normal(3) + random.exponential(2, 3)",
    "random.seed(1); random.shuffle(y); y, random.permutation(x), random.choice(v, 5), random.choice(w, 2, False)",
    "rng = random.default_rng(1); rng.permuted(x, axis=1), rng.integers(k + 1), rng.choice(v, 3, p=[0.5, 0, 0.3, 0.2])",
    Row("unique(x), unique(k, axis=0)", needs_values=True),
    Row("intersect1d(k, l), union1d(k, l), setdiff1d(k, l), setxor1d(k, l)", needs_values=True),
]

NO_MEANING = {"it asks about a dtype or a type": "iscomplexobj isrealobj isscalar issubdtype promote_types"}
