"""`Generator`: a key, and the distributions that are drawn from it."""

import math
import operator
from collections.abc import Callable, MutableSequence
from typing import TYPE_CHECKING, Any, Final, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._api import manipulation
from mlxidx._api.creation import zeros
from mlxidx._api.data_types import finfo, result_type
from mlxidx._api.indexing import take, take_along_axis
from mlxidx._api.interchange import asarray
from mlxidx._api.missing import advice
from mlxidx._api.options import stored
from mlxidx._api.searching import searchsorted, where
from mlxidx._api.sets import unique_all
from mlxidx._api.sorting import argsort, sort, top_k
from mlxidx._api.value_checks import refuse_any
from mlxidx._array.array import Array, wrap
from mlxidx._base import dtypes
from mlxidx._base.axes import Shape, as_shape, is_several, single_axis
from mlxidx._base.convert import INTEGER_RANGE, as_array, cast, scalar
from mlxidx._indexing import facts
from mlxidx._mlx import traces
from mlxidx._mlx.objects import unwrap
from mlxidx._mlx.shapeless import refuse_replay
from mlxidx._mlx.streams import LOCK, with_cpu_fallback
from mlxidx._mlx.tracing import can_read
from mlxidx._ops import sampling

Size: TypeAlias = int | tuple[int, ...] | None

# Among this many times as many candidates, a few distinct ones are found sooner by drawing again than by ranking all.
_SPARSE: Final = 16
_FEW_CANDIDATES: Final = 2**16


def key_of(seed: Any) -> mx.array:
    """The key for a seed: a nonnegative integer of any size, several, a `SeedSequence`, or None for a fresh one."""
    if isinstance(seed, mx.array):
        seed = seed.tolist()  # Waits.
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return mx.array(sequence.generate_state(2, np.uint32))


def halves(key: mx.array) -> tuple[mx.array, mx.array]:
    """Two new keys, of which any thread may use the first."""
    first, second = with_cpu_fallback(mx.random.split, unwrap(key))
    return unwrap(wrap(first)), second


def _shape(size: Size, *parameters: Any) -> Shape:
    shared = manipulation.broadcast_shapes(*(getattr(x, "shape", ()) for x in parameters))
    shape = shared if size is None else as_shape(size)
    if manipulation.broadcast_shapes(shape, shared) != shape:
        raise ValueError(f"parameters of shape {shared} do not broadcast to the size {shape}")
    return shape


def _float_dtype(dtype: Any) -> mx.Dtype:
    chosen = dtypes.default_float() if dtype is None else dtypes.as_dtype(dtype)
    if chosen not in dtypes.REAL_FLOATING:
        raise TypeError(f"dtype must be a real float dtype, not {dtypes.name_of(chosen)}")
    return dtypes.native(chosen)


def _parameters(*given: Any) -> tuple[mx.Dtype, list[Any]]:
    """The dtype of a draw with these parameters, and each as a Python number or an array of that dtype."""
    read = [x if isinstance(x, (int, float)) else x.item() if isinstance(x, np.generic) else asarray(x) for x in given]
    dtype = _float_dtype(result_type(dtypes.default_float(), *read))
    return dtype, [x if isinstance(x, (int, float)) else asarray(x, dtype=dtype) for x in read]


def _bound(value: Any) -> Any:
    """A bound of `integers`: a Python integer of any size, or an array of integers."""
    if not (isinstance(value, mx.array) or is_several(value)):
        return int(value) if isinstance(value, (float, np.floating, np.bool_)) else operator.index(value)
    x = asarray(value)
    return x if x.dtype in dtypes.INTEGRAL else asarray(x, dtype=mx.int64)


def _bits(value: Any) -> mx.array:
    """A bound as uint64, in which differences and sums wrap to the right bits."""
    return scalar(value % 2**64, mx.uint64) if isinstance(value, int) else as_array(value, mx.uint64)


class Generator:
    """A stream of random numbers. Make one with `default_rng`.

    `size` is the shape of a result, by default that of the parameters. Floats have the default float dtype, or
    that of a wider parameter. A parameter that is an array is waited for, to check it.

    `state` holds the key. A compiled function that draws needs it as `inputs` and `outputs`.
    """

    __module__ = "mlxidx.random"

    def __init__(self, seed: Any = None) -> None:
        self.state = [key_of(seed)]
        # A seeded generator that a transformed function makes for itself is meant to repeat.
        self._is_local = seed is not None and traces.current() is not None

    if not TYPE_CHECKING:  # A checker would accept any name.

        def __getattr__(self, name):
            hint = advice(("random",), name) if hasattr(np.random.Generator, name) else ""
            raise AttributeError(f"'Generator' object has no attribute {name!r}{hint}")

    def _refuse_repeats(self) -> None:
        if traces.is_within("checkpoint"):
            raise RuntimeError(
                "checkpoint runs the function twice, and this generator would give other numbers the second time; "
                "draw outside, or use the functions of xp.random"
            )
        if traces.is_within("compile") and can_read(self.state[0]):
            raise RuntimeError(
                "this generator would give the same numbers at each call of the compiled function; make it "
                "outside, and compile with inputs=rng.state, outputs=rng.state"
            )

    def _key(self) -> mx.array:
        refuse_replay("a random draw")
        with LOCK:
            if not self._is_local:
                self._refuse_repeats()
            self.state[0], key = halves(self.state[0])
            return key

    def _draw(self, sampler: Callable[..., mx.array], *args: Any) -> Array:
        return wrap(unwrap(with_cpu_fallback(sampler, self._key(), *args)))

    def _floats(self, sampler: Callable[..., mx.array], size: Size, dtype: Any, out: Any) -> Array:
        if out is not None:
            size, dtype = out.shape if size is None else size, out.dtype if dtype is None else dtype
        return stored(self._draw(sampler, _shape(size), _float_dtype(dtype)), out)

    def random(self, size: Size = None, dtype: Any = None, out: Any = None) -> Array:
        """Floats from 0 up to but not including 1."""
        return self._floats(sampling.unit, size, dtype, out)

    def standard_normal(self, size: Size = None, dtype: Any = None, out: Any = None) -> Array:
        """The normal distribution of mean 0 and standard deviation 1."""
        return self._floats(sampling.normal, size, dtype, out)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Array:
        """Floats from `low` to `high`, which only rounding can give."""
        dtype, (low, high) = _parameters(low, high)
        width = high - low
        refuse_any(width < 0, ValueError("high must not be less than low"))  # Waits.
        is_vast = (width != width) | (width > finfo(dtype).max)
        refuse_any(is_vast, OverflowError(f"high - low must be finite in {dtypes.name_of(dtype)}"))
        return self._draw(sampling.unit, _shape(size, width), dtype) * width + low

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Array:
        """The normal distribution of mean `loc` and standard deviation `scale`."""
        dtype, (loc, scale) = _parameters(loc, scale)
        refuse_any(scale < 0, ValueError("scale must not be negative"))  # Waits.
        return self._draw(sampling.normal, _shape(size, loc, scale), dtype) * scale + loc

    def exponential(self, scale: Any = 1.0, size: Size = None) -> Array:
        """The exponential distribution of mean `scale`."""
        dtype, (scale,) = _parameters(scale)
        refuse_any(scale < 0, ValueError("scale must not be negative"))  # Waits.
        return self._draw(sampling.exponential, _shape(size, scale), dtype) * scale

    def integers(
        self, low: Any, high: Any = None, size: Size = None, dtype: Any = mx.int64, endpoint: bool = False
    ) -> Array:
        """Integers from `low` up to `high`, which only `endpoint` includes, or from 0 up to `low`.

        Between Python integers the result knows its range, so as an index it is never waited for.
        """
        low, high = map(_bound, (0, low) if high is None else (low, high))
        chosen, shape, excluded = dtypes.as_dtype(dtype), _shape(size, low, high), int(not endpoint)
        if chosen in dtypes.INEXACT:
            raise TypeError(f"dtype must be an integer dtype or bool, not {dtypes.name_of(chosen)}")
        if not math.prod(shape):
            return zeros(shape, dtype=chosen)
        allowed = INTEGER_RANGE.get(chosen, range(2))
        message = f"is out of bounds for {dtypes.name_of(chosen)}, whose range is {allowed[0]} to {allowed[-1]}"
        refuse_any(low < allowed[0], ValueError(f"low {message}"))  # Waits.
        refuse_any(high > allowed[-1] + excluded, ValueError(f"high {message}"))
        refuse_any(low > high if endpoint else low >= high, ValueError("no integer lies between low and high"))
        is_fixed = isinstance(low, int) and isinstance(high, int)
        top = _bits(high - low - excluded) if is_fixed else _bits(high) - _bits(low) - excluded
        offsets = sampling.up_to(self._key(), shape, top)
        result = wrap(unwrap(cast(offsets if is_fixed and not low else offsets + _bits(low), chosen)))
        if is_fixed and chosen != mx.bool_:
            facts.note(result, low, high - excluded)
        return result

    def _order(self, shape: Shape, axis: int = -1) -> Array:
        # The stable sort would leave ties in order, and a million 32-bit keys have a hundred ties.
        return argsort(self._draw(sampling.words, shape), axis=axis)

    def permutation(self, x: Any, axis: int = 0) -> Array:
        """A copy of `x` with its slices along `axis` in random order. An integer stands for `arange(x)`."""
        array = asarray(x)
        if not array.ndim and array.dtype in dtypes.INTEGRAL:
            return self._order((max(int(array), 0),))
        return take(array, self._order((array.shape[single_axis(axis, array.ndim)],)), axis=axis)

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Array:
        """A copy of `x` with each line along `axis` in an order of its own, or with all elements mixed."""
        array = asarray(x)
        if axis is None:
            return stored(take(array, manipulation.reshape(self._order((array.size,)), array.shape)), out)
        return stored(take_along_axis(array, self._order(array.shape, axis), axis=axis), out)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put the slices of an array along `axis`, or the items of a list, in random order, in place."""
        if isinstance(x, MutableSequence):
            single_axis(axis, 1)
            for place, item in enumerate([x[int(source)] for source in np.asarray(self._order((len(x),)))]):  # Waits.
                x[place] = item
        elif not getattr(x, "ndim", 0):
            raise TypeError(f"shuffle needs a list or an array with an axis, not {x!r:.80}")
        elif isinstance(x, np.ndarray):
            x[...] = x.take(np.asarray(self._order((x.shape[single_axis(axis, x.ndim)],))), axis)  # Waits.
        else:
            asarray(x, copy=False)[...] = self.permutation(x, axis)

    def _distinct(self, candidates: int, count: int) -> Array:
        """`count` distinct integers below `candidates`, in random order."""
        if candidates <= max(_SPARSE * count, _FEW_CANDIDATES) or traces.current():
            keys = self._draw(sampling.words, as_shape(candidates))
            return top_k(keys, count)[1]
        found = zeros(0, dtype=mx.int64)
        while len(found) < count:
            drawn = manipulation.concat([found, self.integers(candidates, size=count + count // 8 + 8)])
            found = take(drawn, sort(unique_all(drawn).indices)[:count], mode="clip")  # Waits.
        return facts.note(found, 0, candidates - 1, distinct=True)  # type: ignore[return-value]

    def _weighted(self, p: Any, candidates: int, count: int, replace: bool) -> Array:
        given = asarray(p)
        if given.shape != (candidates,):
            raise ValueError(f"p must have shape ({candidates},), one for each candidate, not {given.shape}")
        dtype = _float_dtype(result_type(given, mx.float32))
        chances = asarray(given, dtype=dtype)
        slack = math.sqrt(finfo(given if given.dtype in dtypes.INEXACT else dtype).eps)
        is_bad = ~(chances >= 0).all() | (abs(chances.sum() - 1) > slack)
        refuse_any(is_bad, ValueError("the probabilities p must be nonnegative and sum to 1"))  # Waits.
        if replace:
            # In fixed point, because a float32 running sum would swallow the small chances.
            bounds = asarray(chances * 2.0**61, dtype=mx.int64).cumsum()
            draws = self._draw(sampling.up_to, (count,), _bits(bounds[-1] - 1))
            return searchsorted(bounds[:-1], asarray(draws, dtype=mx.int64), side="right")
        refuse_any((chances > 0).sum() < count, ValueError(f"p has fewer nonzero entries than the size {count}"))
        # The order in which exponential clocks of these rates ring is that of successive draws.
        times = self._draw(sampling.exponential, (candidates,), dtype)
        return top_k(where(chances > 0, chances / times, -1), count)[1]

    def choice(
        self, a: Any, size: Size = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> Array:
        """Random slices of `a` along `axis`, with the probabilities `p`. An integer stands for `arange(a)`.

        The order is random whatever `shuffle` is. Few of very many candidates without replacement are waited for.
        """
        array, shape = asarray(a), _shape(size)
        if not array.ndim and array.dtype not in dtypes.INTEGRAL:
            raise ValueError(f"a must be an integer or have an axis, not {a!r}")
        candidates, count = array.shape[single_axis(axis, array.ndim)] if array.ndim else int(array), math.prod(shape)
        if count and (candidates < 1 or (count > candidates and not replace)):
            raise ValueError(f"cannot choose {count} of {candidates} candidates with replace={replace}")
        if p is not None and candidates:
            picks = self._weighted(p, candidates, count, replace)
        else:
            picks = self.integers(candidates, size=shape) if replace or not count else self._distinct(candidates, count)
        if picks.shape != shape:
            picks = manipulation.reshape(picks, shape) if shape else picks[0]
        return take(array, picks, axis=axis) if array.ndim else picks


def default_rng(seed: Any = None) -> Generator:
    """A `Generator` for a seed: a nonnegative integer of any size, several, or None for a fresh one.

    A generator is returned as it is.

    >>> import mlxidx as xp
    >>> xp.array_equal(xp.random.default_rng(7).random(3), xp.random.default_rng(7).random(3))
    True
    """
    return seed if isinstance(seed, Generator) else Generator(seed)
