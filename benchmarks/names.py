"""Time NumPy's functions beyond the standard, on a small and a large input: `python -m benchmarks.names`.

On the large input a call may take 1.3 times as long as MLX's function of that meaning or, if MLX has none, 3 times as
long as NumPy. Ratios beyond that are marked with a star. Each time is the least of several, and includes evaluation.
"""

import argparse
import math
import platform
import re
import time
from collections.abc import Iterator
from functools import partial
from types import CodeType

import mlx.core as mx
import numpy as np

import mlxidx as xp
from benchmarks.calls import fastest

GOALS = {"MLX": 1.3, "NumPy": 3.0}
SMALL_SIDE = 8
# A view, or a write to a few elements, takes about this many seconds at any size, most of it the wait for MLX.
FIXED_COST = 2e-4


def _each(pattern: str, names: str) -> list[str]:
    return [pattern.format(name) for name in names.split()]


def _lines(text: str) -> list[str]:
    return re.split(r";\s+|\n\s*", text.strip())


# On the arrays of `inputs`. These run in MLX as they stand. Aliases of the standard's functions are left out.
SHARED_WITH_MLX = [
    *_each("np.{}(v)", "array cumsum atleast_2d atleast_3d atleast_1d isposinf isneginf nan_to_num median"),
    *_each("np.{}(v, w)", "isclose allclose array_equal inner divmod"),
    *_lines("""
        np.cumprod(near_one); np.swapaxes(x, 0, 1); np.transpose(x); np.round(v, 2); np.concatenate([x, y], 1)
        np.split(x, 4); np.pad(x, 2); np.pad(x, 2, 'edge'); np.identity(side); np.tri(side, side, 0); np.trace(x)
        np.outer(row, row); np.kron(x[::4, ::4], y[:4, :4]); np.einsum('ij,jk->ik', x, y); np.einsum('ij,ij->i', x, y)
        np.convolve(v, w[:7]); np.linalg.norm(x); np.linalg.norm(x, axis=1); np.median(x, 1); np.fft.fft2(x)
        np.fft.ifft2(x); np.fft.rfft2(x); np.fft.irfft2(x); np.partition(v, side); np.argpartition(v, side)
        np.random.uniform(0, 1, v.shape); np.random.randint(0, 100, v.shape); np.random.permutation(v.size)
    """),
]
# With MLX's spelling.
RENAMED_IN_MLX = {
    "np.copy(x.T)": "np.array(x.T)",
    "np.ascontiguousarray(x.T)": "np.contiguous(x.T)",
    "np.ravel(x.T)": "np.flatten(x.T)",
    "np.fabs(v)": "np.abs(v)",
    "np.rint(v)": "np.round(v)",
    "np.deg2rad(v)": "np.radians(v)",
    "np.rad2deg(v)": "np.degrees(v)",
    "np.dot(x, y)": "x @ y",
    "np.cross(triples, triples)": "np.linalg.cross(triples, triples)",
    "np.maximum.accumulate(v)": "np.cummax(v)",
    "np.add.accumulate(v)": "np.cumsum(v)",
    "np.add.reduce(x)": "np.sum(x, 0)",
    "np.random.random(v.shape)": "np.random.uniform(shape=v.shape)",
    "np.random.rand(v.size)": "np.random.uniform(shape=v.shape)",
    "np.random.randn(v.size)": "np.random.normal(v.shape)",
    "np.random.normal(1, 2, v.shape)": "np.random.normal(v.shape, loc=1, scale=2)",
}
NOT_IN_MLX = [
    *_each("np.{}([v, w])", "hstack vstack dstack column_stack"),
    *_each("np.{}(x)", "fliplr flipud rot90 diag_indices_from tril_indices_from triu_indices_from"),
    *_each("np.{}(x)", "cov corrcoef gradient"),
    *_each("np.{}(x, 4)", "array_split hsplit vsplit"),
    *_each("np.{}(v)", "exp2 sinc isreal iscomplex ptp sort_complex histogram trim_zeros"),
    *_each("np.{}(v, w)", "append float_power fmod fmax fmin vdot"),
    *_each("np.nan{}(v)", "sum mean var std min max argmin argmax cumsum median"),
    *_each("np.nan{}(near_one)", "prod cumprod"),
    *_each("np.{}(v, 0.3)", "quantile nanquantile percentile nanpercentile"),
    *_each("np.{}(i, j)", "intersect1d union1d setdiff1d setxor1d"),
    *_each("np.pad(x, 2, '{}')", "reflect wrap linear_ramp mean"),
    *_each("np.{}.reduceat(v, starts)", "add maximum"),
    *_lines("""
        np.block([[x, y], [y, x]]); np.resize(row, x.shape); np.r_[v, 0, w]; np.c_[v, w]; np.indices(x.shape)
        np.mgrid[:side, :side]; np.ogrid[: v.size, :2]; np.diag_indices(v.size); np.mask_indices(side, np.triu)
        np.diagflat(row); np.choose(few, [v, w, v]); np.select([mask, ~mask], [v, w]); np.extract(mask, v)
        np.place(out, mask, w); np.putmask(out, mask, w); np.copyto(out, w, where=mask); np.insert(v, 3, 0)
        np.insert(v, starts, 0); np.delete(v, 3); np.delete(v, starts); np.delete(x, np.s_[::2], 1); x.T.flat[i]
        x.flat.__setitem__(np.s_[:: side + 1], 0.5); np.add.at(out, i, w); np.maximum.at(out, i, w)
        np.subtract.reduce(x); np.subtract.accumulate(v); np.multiply.outer(row, row); x.tobytes()
        np.lexsort((i, few)); np.unique(i); np.unique(v, return_inverse=True); np.digitize(v, edges)
        np.interp(v, edges, row); np.polyval(w[:5], v); np.linalg.multi_dot([x, y, x[:, :4]])
        np.linalg.lstsq(triples, v[: len(triples)]); np.average(v, weights=w); np.logspace(0, 1, v.size)
        np.geomspace(1, 9, v.size); np.angle(z); np.random.choice(v, v.size); np.random.shuffle(out)
        rng.integers(0, 2**40, v.size); rng.exponential(1, v.size); rng.permuted(x, axis=1)
        rng.choice(side, v.size, p=shares)
    """),
]
STATEMENTS = {**{code: code for code in SHARED_WITH_MLX}, **RENAMED_IN_MLX, **dict.fromkeys(NOT_IN_MLX)}


def inputs(space, side: int) -> dict:
    """Matrices of `side` by `side`, and vectors of as many elements, in the library `space`. The floats are float32."""
    rng, size = np.random.default_rng(0), side * side
    v, w = rng.uniform(0.1, 0.9, (2, size)).astype(np.float32)
    values = {
        **{"v": v, "w": w, "out": v, "x": v.reshape(side, side), "y": w.reshape(side, side), "z": v + 1j * w},
        **{"row": w[:side], "edges": np.sort(v[:side]), "shares": w[:side] / w[:side].sum(), "mask": v < 0.5},
        **{"i": rng.integers(0, size, size), "j": rng.integers(0, size, size), "few": rng.integers(0, 3, size)},
        **{
            "near_one": 1 + (v - 0.5) / 1024,
            "starts": np.arange(0, size, side),
            "triples": v[size % 3 :].reshape(-1, 3),
        },
    }
    arrays = {name: space.array(value) for name, value in values.items()}
    mx.eval(arrays)
    return {"np": space, "side": side, "rng": None if space is mx else space.random.default_rng(0), **arrays}


def seconds(code: CodeType, scope: dict) -> float:
    start = time.perf_counter()
    mx.eval(eval(code, scope), scope["out"], scope["x"])
    return time.perf_counter() - start


def rows(pattern: str, side: int, rounds: int) -> Iterator[tuple[str, str, tuple[float, float], tuple[float, float]]]:
    """Each statement with its peer, and the seconds of both on the small and on the large input."""
    scopes = {(space, length): inputs(space, length) for space in (xp, mx, np) for length in (SMALL_SIDE, side)}
    for statement, in_mlx in STATEMENTS.items():
        if re.search(pattern, statement):
            peers = (statement, xp), ((in_mlx, mx) if in_mlx else (statement, np))
            small, large = (
                fastest(
                    *(partial(seconds, compile(code, code, "eval"), scopes[space, length]) for code, space in peers),
                    count,
                )
                for length, count in ((SMALL_SIDE, 5 * rounds), (side, rounds))
            )
            yield statement, "MLX" if in_mlx else "NumPy", small, large


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pattern", nargs="?", default="", help="time only statements that match this regular expression"
    )
    parser.add_argument("--size", type=int, default=2**20, help="elements of the large input (default: 2**20)")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args(arguments)
    side = max(math.isqrt(options.size) // 4 * 4, SMALL_SIDE)
    processor = mx.device_info().get("device_name", platform.machine())
    print(f"MLX {mx.__version__} on {processor}, NumPy {np.__version__}; {SMALL_SIDE**2} and {side**2:,} elements\n")
    print("| Statement | Peer | Small, us | Peer, us | Large, ms | Peer, ms | Ratio |\n|---|---|--:|--:|--:|--:|--:|")
    met, brief = [], 0
    for statement, peer, small, large in rows(options.pattern, side, options.rounds):
        ratio = large[0] / large[1]
        met.append(ratio <= GOALS[peer])
        brief += not met[-1] and large[0] < FIXED_COST
        times = [*(f"{value * 1e6:.0f}" for value in small), *(f"{value * 1e3:.3f}" for value in large)]
        print(f"| `{statement}` | {peer} | {' | '.join(times)} | {ratio:.2f}{'' if met[-1] else ' *'} |", flush=True)
    print(f"\n{sum(met)} of {len(met)} are within their goal. Of the others, {brief} take under {FIXED_COST * 1e3} ms.")


if __name__ == "__main__":
    main()
