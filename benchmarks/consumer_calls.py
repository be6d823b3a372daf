"""Everyday calls of SciPy, scikit-learn, array-api-extra and einops, for the tests and the benchmark.

`SCIPY_ARRAY_API=1` must be set before SciPy is first imported.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import array_api_extra as xpx
import einops.array_api as einops
import numpy as np
import sklearn
from packaging.version import Version
from scipy import cluster, differentiate, fft, integrate, interpolate, ndimage, signal, special, stats
from scipy.optimize import elementwise
from scipy.spatial.transform import Rotation
from sklearn import (
    decomposition,
    discriminant_analysis,
    kernel_approximation,
    linear_model,
    metrics,
    mixture,
    model_selection,
    naive_bayes,
    pipeline,
    preprocessing,
)


def draw_inputs(rows: int, dtype: str) -> dict[str, np.ndarray]:
    """Seeded inputs. The table has `rows` rows of 32 features, and the other large arrays are about its size."""
    rng = np.random.default_rng(0)
    side = int((rows * 32) ** 0.5) // 4 * 4
    labels = rng.integers(0, 3, rows)
    # Distinct scales keep the principal axes apart, so that they are well defined in float32.
    table = (rng.normal(size=(rows, 32)) + rng.normal(size=(3, 32))[labels] / 2) * np.geomspace(2, 0.5, 32)
    target = table @ rng.normal(size=32) + rng.normal(size=rows)
    floats = {
        "table": table,
        "other": table + rng.normal(size=table.shape),
        "positive": rng.uniform(0.05, 0.95, table.shape),
        "few": table[: side // 2],
        "target": target,
        "guess": target + rng.normal(size=rows),
        "chances": rng.dirichlet(np.ones(3), rows),
        "wave": np.sin(np.arange(rows * 32) / 5) + rng.normal(size=rows * 32),
        "taps": np.hanning(65) / 32,
        "image": rng.random((side, side)),
        "square": rng.normal(size=(side // 4, side // 4)) / side**0.5,
        "grid": np.linspace(0, 1, rows),
    }
    integers = {
        "labels": labels,
        "guessed": np.where(rng.random(rows) < 0.8, labels, 0),
        "ids": rng.integers(0, rows, rows),
    }
    return {name: values.astype(dtype) for name, values in floats.items()} | integers


@dataclass(frozen=True)
class Call:
    name: str
    function: Callable[[Any], Any]
    # The first release of its library that takes other arrays than NumPy's here.
    since: str | None = None

    @property
    def library(self) -> str:
        return self.name.partition(".")[0]

    @property
    def is_supported(self) -> bool:
        return self.since is None or Version(sys.modules[self.library].__version__) >= Version(self.since)

    def __call__(self, inputs: dict[str, Any], namespace: Any) -> tuple[Any, ...]:
        """The results, always as a tuple. NumPy is run as its users run it, without scikit-learn's dispatch."""
        with sklearn.config_context(array_api_dispatch=namespace is not np):
            result = self.function(SimpleNamespace(xp=namespace, **inputs))
        return tuple(result) if isinstance(result, (tuple, list)) else (result,)


def _classify(model, d):
    return model.fit(d.table, d.labels).predict_proba(d.table)


def _ridge():
    return linear_model.Ridge(solver="svd")


def _mixture(d):
    options = {"covariance_type": "diag", "init_params": "random", "max_iter": 10, "tol": 1e9, "random_state": 0}
    model = mixture.GaussianMixture(3, reg_covar=0.5, **options).fit(d.table)
    return model.means_, model.covariances_


def _roots(d):
    ends = d.xp.zeros_like(d.grid), d.xp.full_like(d.grid, 2)
    return elementwise.find_root(lambda x, c: x**3 + x - c, ends, args=(d.grid + 1,)).x


_SCIPY = [
    ("stats.zscore", lambda d: stats.zscore(d.table)),
    ("stats.describe", lambda d: stats.describe(d.table)[2:]),
    ("stats.skew", lambda d: stats.skew(d.positive**2)),
    ("stats.gmean", lambda d: stats.gmean(d.positive)),
    ("stats.sem", lambda d: stats.sem(d.table)),
    ("stats.entropy", lambda d: stats.entropy(d.positive, axis=1)),
    ("stats.ttest_ind", lambda d: stats.ttest_ind(d.table, d.other)),
    ("stats.pearsonr", lambda d: stats.pearsonr(d.table, d.positive)),
    ("stats.chisquare", lambda d: stats.chisquare(d.positive * 20, axis=1)),
    ("stats.f_oneway", lambda d: stats.f_oneway(d.table, d.other, d.positive)),
    ("stats.quantile", lambda d: stats.quantile(d.table, 0.25)),
    ("stats.rankdata", lambda d: stats.rankdata(d.target), "1.18"),
    ("stats.trim_mean", lambda d: stats.trim_mean(d.table, 0.1)),
    ("stats.false_discovery_control", lambda d: stats.false_discovery_control(d.positive[:, 0] ** 4)),
    ("special.softmax", lambda d: special.softmax(d.table, axis=1)),
    ("special.logsumexp", lambda d: special.logsumexp(d.table, axis=1)),
    ("special.expit", lambda d: special.expit(d.table)),
    ("special.erf", lambda d: special.erf(d.table)),
    ("special.gammaln", lambda d: special.gammaln(d.positive)),
    ("special.xlogy", lambda d: special.xlogy(d.table, d.positive)),
    ("fft.rfft", lambda d: fft.rfft(d.wave)),
    ("fft.fftn", lambda d: fft.fftshift(fft.fftn(d.image - 0.5))),
    ("fft.dct", lambda d: fft.dct(d.table)),
    ("signal.fftconvolve", lambda d: signal.fftconvolve(d.wave, d.taps, mode="same")),
    ("signal.hilbert", lambda d: signal.hilbert(d.wave)),
    ("signal.resample", lambda d: signal.resample(d.wave, d.wave.shape[0] // 2)),
    ("signal.butter", lambda d: signal.butter(4, d.xp.asarray(0.25, dtype=d.wave.dtype))),
    ("signal.savgol_filter", lambda d: signal.savgol_filter(d.wave, 11, 2)),
    ("signal.lfilter", lambda d: signal.lfilter(d.taps[24:40], d.xp.asarray([1, -0.5], dtype=d.wave.dtype), d.wave)),
    ("signal.detrend", lambda d: signal.detrend(d.table, axis=0)),
    ("ndimage.gaussian_filter", lambda d: ndimage.gaussian_filter(d.image, 2)),
    ("ndimage.label", lambda d: ndimage.label(d.image > 0.6)),
    ("integrate.trapezoid", lambda d: integrate.trapezoid(d.table, d.grid, axis=0)),
    ("integrate.simpson", lambda d: integrate.simpson(d.table, axis=0), "1.18"),
    ("integrate.cumulative_trapezoid", lambda d: integrate.cumulative_trapezoid(d.positive, axis=1)),
    ("interpolate.make_interp_spline", lambda d: interpolate.make_interp_spline(d.grid, d.target)(d.positive[:, 0])),
    ("optimize.find_root", _roots),
    ("differentiate.derivative", lambda d: differentiate.derivative(d.xp.exp, d.grid).df),
    ("cluster.whiten", lambda d: cluster.vq.whiten(d.table)),
    ("cluster.vq", lambda d: cluster.vq.vq(d.table, d.other[:8])),
    ("spatial.Rotation", lambda d: Rotation.from_quat(d.table[:, :4]).apply(d.other[:, :3])),
]

_SKLEARN = [
    ("StandardScaler", lambda d: preprocessing.StandardScaler().fit_transform(d.table)),
    ("MinMaxScaler", lambda d: preprocessing.MinMaxScaler().fit_transform(d.table)),
    ("Normalizer", lambda d: preprocessing.Normalizer().fit_transform(d.table)),
    ("PolynomialFeatures", lambda d: preprocessing.PolynomialFeatures().fit_transform(d.table[:, :8])),
    ("LabelEncoder", lambda d: preprocessing.LabelEncoder().fit_transform(d.ids)),
    ("PCA", lambda d: decomposition.PCA(4, svd_solver="covariance_eigh").fit_transform(d.table)),
    ("Ridge", lambda d: _ridge().fit(d.table, d.target).predict(d.other)),
    ("LogisticRegression", lambda d: _classify(linear_model.LogisticRegression(tol=1e-6), d)),
    ("LinearDiscriminantAnalysis", lambda d: _classify(discriminant_analysis.LinearDiscriminantAnalysis(), d)),
    ("GaussianNB", lambda d: _classify(naive_bayes.GaussianNB(), d)),
    ("GaussianMixture", _mixture),
    ("Nystroem", lambda d: kernel_approximation.Nystroem(n_components=32, random_state=0).fit_transform(d.table)),
    ("train_test_split", lambda d: model_selection.train_test_split(d.table, d.labels, random_state=0)),
    (
        "cross_val_predict",
        lambda d: model_selection.cross_val_predict(
            pipeline.make_pipeline(preprocessing.MinMaxScaler(), _ridge()), d.table, d.target, cv=3
        ),
    ),
    ("accuracy_score", lambda d: metrics.accuracy_score(d.labels, d.guessed)),
    ("f1_score", lambda d: metrics.f1_score(d.labels, d.guessed, average=None)),
    ("confusion_matrix", lambda d: metrics.confusion_matrix(d.labels, d.guessed)),
    ("log_loss", lambda d: metrics.log_loss(d.labels, d.chances)),
    ("r2_score", lambda d: metrics.r2_score(d.table, d.other, multioutput="raw_values")),
    ("mean_squared_error", lambda d: metrics.mean_squared_error(d.table, d.other, multioutput="raw_values")),
    ("cosine_similarity", lambda d: metrics.pairwise.cosine_similarity(d.few)),
    ("rbf_kernel", lambda d: metrics.pairwise.rbf_kernel(d.few, d.other[:100])),
]

_EXTRA = [
    ("at", lambda d: xpx.at(d.table, d.table < 0).set(0, copy=True)),
    ("cov", lambda d: xpx.cov(d.table.T)),
    ("isclose", lambda d: xpx.isclose(d.table, d.other, atol=0.5)),
    ("kron", lambda d: xpx.kron(d.square, d.table[:4, :4])),
    ("nunique", lambda d: xpx.nunique(d.ids)),
    ("one_hot", lambda d: xpx.one_hot(d.labels, 3, dtype=d.table.dtype)),
    ("pad", lambda d: xpx.pad(d.image, 2)),
    ("setdiff1d", lambda d: xpx.setdiff1d(d.ids, d.labels)),
    ("sinc", lambda d: xpx.sinc(d.table)),
]

_EINOPS = [
    ("rearrange", lambda d: einops.rearrange(d.image, "(h a) (w b) -> (h w) (a b)", a=4, b=4)),
    ("reduce", lambda d: einops.reduce(d.image, "(h 2) (w 2) -> h w", "max")),
    ("repeat", lambda d: einops.repeat(d.image, "h w -> h (w 3)")),
    ("pack", lambda d: einops.pack([d.table, d.target], "row *")[0]),
]

CALLS = [
    Call(f"{library}.{name}", *rest)
    for library, rows in {"scipy": _SCIPY, "sklearn": _SKLEARN, "array_api_extra": _EXTRA, "einops": _EINOPS}.items()
    for name, *rest in rows
]
