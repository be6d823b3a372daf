"""Einstein's summation, as matrix products of two operands at a time."""

import math
import operator
import re
import string
import sys
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._api.data_types import Casting, can_cast, result_type
from mlxidx._api.diagonals import diagonal
from mlxidx._api.interchange import asarray
from mlxidx._api.manipulation import permute_dims
from mlxidx._api.options import require_cast, stored
from mlxidx._array.array import Array
from mlxidx._base import dtypes
from mlxidx._base.axes import Shape
from mlxidx._boundary.markers import ArrayLikes
from mlxidx._boundary.public import complex128_by, public
from mlxidx._ops.linalg import products
from mlxidx._ops.reductions.summation import total

# In the order in which an implicit result has its axes.
_LETTERS: Final = string.ascii_uppercase + string.ascii_lowercase
_TERM: Final = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")

# An array, and a letter for each of its axes.
_Labelled: TypeAlias = tuple[mx.array, str]
_Path: TypeAlias = Sequence[Sequence[int]]


def _as_letters(labels: Sequence[Any]) -> str:
    for label in labels:
        if label is not ... and not 0 <= operator.index(label) < len(_LETTERS):
            raise ValueError(f"subscript {label} is not within the range 0 to {len(_LETTERS) - 1}")
    return "".join("..." if label is ... else _LETTERS[label] for label in labels)


def _split(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The subscripts as a string and the operands, from either form of the call."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    output = f"->{_as_letters(arguments[-1])}" if len(arguments) % 2 else ""
    return ",".join(map(_as_letters, arguments[1::2])) + output, arguments[:-1:2]


def _parts(term: str) -> tuple[str, ...]:
    if not (match := _TERM.fullmatch(term)):
        raise ValueError(f"subscripts are letters with at most one '...', not {term!r}")
    return match.groups("")


@lru_cache(maxsize=256)
def _parse(subscripts: str, ranks: tuple[int, ...]) -> tuple[tuple[str, ...], str]:
    """A letter for each axis of each operand and of the result. Unused letters stand in for the ellipsis."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if inputs.count(",") + 1 != len(ranks):
        raise ValueError(f"the subscripts {subscripts!r} are for {inputs.count(',') + 1} operands, not {len(ranks)}")
    spare = "".join(letter for letter in _LETTERS if letter not in subscripts)
    terms, batch = [], ""
    for term, rank in zip(inputs.split(","), ranks, strict=True):
        head, dots, tail = _parts(term)
        hidden = rank - len(head + tail)
        if not 0 <= hidden <= (len(spare) if dots else 0):
            raise ValueError(f"the subscripts {term!r} do not fit an operand of {rank} axes")
        terms.append(head + spare[:hidden][::-1] + tail)
        batch = max(batch, spare[:hidden][::-1], key=len)
    counts = Counter(filter(str.isalpha, inputs))
    head, dots, tail = _parts(output if arrow else "..." + "".join(sorted(c for c in counts if counts[c] == 1)))
    if batch and not dots:
        raise ValueError(f"the result {output!r} needs '...' for the axes that the operands leave unnamed")
    if len(set(head + tail) & set(counts)) != len(head + tail):
        raise ValueError(f"each subscript of the result {output!r} must occur in an operand, and only once in it")
    return tuple(terms), head + batch + tail


def _without_repeats(x: Array, term: str) -> tuple[Array, str]:
    """The diagonal of the axes that share a letter."""
    for letter in dict.fromkeys(term):
        while (first := term.find(letter)) != (last := term.rfind(letter)):
            if x.shape[first] != x.shape[last]:
                raise ValueError(f"subscript {letter!r} has the lengths {x.shape[first]} and {x.shape[last]}")
            x = diagonal(x, 0, first, last)
            term = term[:first] + term[first + 1 : last] + term[last + 1 :] + letter
    return x, term


def _lengths(operands: Sequence[_Labelled]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for x, term in operands:
        for letter, length in zip(term, x.shape, strict=True):
            if lengths.get(letter, 1) == 1:
                lengths[letter] = length
            elif length not in (1, lengths[letter]):
                raise ValueError(f"axes of lengths {lengths[letter]} and {length} share a subscript")
    return lengths


def _summed(x: mx.array, term: str, kept: str) -> _Labelled:
    axes = tuple(axis for axis, letter in enumerate(term) if letter not in kept)
    return (total(x, axes, False, x.dtype) if axes else x), "".join(letter for letter in term if letter in kept)


def _grouped(x: mx.array, term: str, *groups: Sequence[str]) -> mx.array:
    """`x` with one axis for each group of letters."""
    places = [[term.index(letter) for letter in group] for group in groups]
    moved = mx.transpose(x, [axis for group in places for axis in group])
    return mx.reshape(moved, [math.prod(x.shape[axis] for axis in group) for group in places])


def _product(first: _Labelled, second: _Labelled, kept: str, lengths: dict[str, int]) -> _Labelled:
    (a, left), (b, right) = _summed(*first, kept + second[1]), _summed(*second, kept + first[1])
    batch, inner = ([c for c in left if c in right and (c in kept) == is_kept] for is_kept in (True, False))
    rows, columns = [c for c in left if c not in right], [c for c in right if c not in left]
    a, b = _grouped(a, left, batch, rows, inner), _grouped(b, right, batch, inner, columns)
    result = products.matrix_product(a, b) if inner else a * b
    term = "".join(batch + rows + columns)
    return mx.reshape(result, [lengths[letter] for letter in term]), term


@public
@complex128_by(lambda arrays, terms, output, _: np.einsum(f"{','.join(terms)}->{output}", *arrays, optimize=True))
def _contract(arrays: ArrayLikes, terms: Sequence[str], output: str, path: Sequence[Sequence[int]]) -> mx.array:
    lengths = _lengths(list(zip(arrays, terms, strict=True)))
    # An axis of length 1 that is broadcast is as good as absent.
    operands = [
        _summed(x, term, "".join(c for c, length in zip(term, x.shape, strict=True) if length == lengths[c]))
        for x, term in zip(arrays, terms, strict=True)
    ]
    for step in path:
        result, *others = (operands.pop(place) for place in sorted(step, reverse=True))
        while others:
            other = others.pop()
            result = _product(other, result, output + "".join(term for _, term in operands + others), lengths)
        operands.append(result)
    x, term = _summed(*operands[0], output)
    return mx.transpose(x, [term.index(letter) for letter in output])


@lru_cache(maxsize=256)
def _path(subscripts: str, shapes: tuple[Shape, ...], strategy: Any) -> _Path:
    stand_ins = [np.broadcast_to(False, shape) for shape in shapes]
    return np.einsum_path(subscripts, *stand_ins, optimize=list(strategy))[0][1:]


def _strategy(optimize: Any) -> Any:
    """NumPy's `optimize`, hashable. Its default limit on memory would leave many operands to a single loop."""
    if isinstance(optimize, (list, tuple)):
        return tuple(tuple(item) if isinstance(item, list) else item for item in optimize)
    return optimize if isinstance(optimize, str) else "greedy", sys.maxsize


def einsum(
    *operands: Any,
    out: Any = None,
    dtype: Any = None,
    casting: Casting = "safe",
    optimize: Any = False,
) -> Array:
    """Einstein's summation. The operands are always taken in pairs, by default in the "greedy" order.

    Where nothing is summed or multiplied the result is a view, and that of a diagonal is read-only.
    """
    subscripts, given = _split(operands)
    arrays = [asarray(x) for x in given]
    shared = result_type(*arrays) if dtype is None else dtypes.as_dtype(dtype)
    if dtype is None and hasattr(out, "dtype") and can_cast(shared, out):
        shared = dtypes.as_dtype(out.dtype)
    for x in arrays if dtype is not None or casting != "safe" else ():
        require_cast(x.dtype, shared, casting)
    labels, output = _parse(subscripts, tuple(x.ndim for x in arrays))
    # A list is read again, so that it keeps its digits in float64.
    converted = [x if x.dtype == shared else asarray(raw, dtype=shared) for x, raw in zip(arrays, given, strict=True)]
    factors, terms = zip(*map(_without_repeats, converted, labels), strict=True)
    if len(terms) == 1 and len(terms[0]) == len(output):
        return stored(permute_dims(factors[0], tuple(map(terms[0].index, output)))[()], out)
    path: _Path = [tuple(range(len(terms)))]
    if len(terms) > 2 or not isinstance(optimize, bool):
        path = _path(f"{','.join(terms)}->{output}", tuple(x.shape for x in factors), _strategy(optimize))
    return stored(_contract(factors, terms, output, path), out)
