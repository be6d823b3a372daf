"""pickle, `copy` and `deepcopy` keep every bit and give independent arrays."""

import copy
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from support.helpers import DTYPES, random_bits

import mlxidx as xp

ALL = [*DTYPES, "bfloat16"]
# Written once, by `pickle.dumps({name: sample(name) for name in ALL}, 4)`. Never write it again.
FORMAT_1 = Path(__file__).parents[1] / "data" / "format_1.pickle"

DUPLICATES = {
    "copy": copy.copy,
    "deepcopy": lambda x: copy.deepcopy([x])[0],
    **{f"pickle {n}": lambda x, n=n: pickle.loads(pickle.dumps(x, n)) for n in (0, 2, pickle.HIGHEST_PROTOCOL)},
}


def with_bits(values, name):
    return xp.asarray(values).view(xp.bfloat16).copy() if name == "bfloat16" else xp.asarray(values)


def carrier(name):
    return np.dtype("uint16" if name == "bfloat16" else name)


def sample(name):
    """A 2 by 3 array. Its bytes are all ones, which as a float is a NaN, and then count down."""
    size = carrier(name).itemsize
    data = bytes([1, 0, 0, 1, 1, 0] if name == "bool" else [255] * size + list(range(254, 254 - 5 * size, -1)))
    return with_bits(np.frombuffer(data, carrier(name)).reshape(2, 3), name)


def described(x):
    return type(x), x.dtype, x.shape, bytes(x)


@pytest.mark.parametrize("how", DUPLICATES)
@pytest.mark.parametrize("name", ALL)
def test_a_duplicate_has_every_bit_and_a_life_of_its_own(rng, name, how):
    for view in lambda x: x, lambda x: x.T[::-2], lambda x: x[1, 2, ...], lambda x: x[:0], lambda x: x[None, 1]:
        x = view(with_bits(random_bits(rng, (40, 30), carrier(name)), name))
        before = described(x)
        changed, kept = DUPLICATES[how](x), DUPLICATES[how](x)
        changed[...] = 0
        assert described(x) == before
        x[...] = 1
        assert described(kept) == before


@pytest.mark.parametrize("how", DUPLICATES)
@pytest.mark.parametrize("name", ["float32", "complex128"])
def test_the_duplicate_of_a_read_only_view_can_be_written(how, name):
    x = DUPLICATES[how](xp.broadcast_to(xp.ones(2, dtype=name), (2, 2)))
    x[0, 0] = 5
    assert x.tolist() == [[5, 1], [1, 1]]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, DUPLICATES["pickle 2"]])
def test_an_array_that_occurs_twice_is_duplicated_once(duplicate):
    x = xp.ones(2)
    first, second = duplicate([x, x])
    assert first is second is not x


@pytest.mark.parametrize("name", ALL)
def test_the_first_format_still_loads(name):
    assert described(pickle.loads(FORMAT_1.read_bytes())[name]) == described(sample(name))


@pytest.mark.parametrize("name", ALL)
def test_a_pickle_names_only_the_loader(name):
    operations = pickletools.genops(pickle.dumps(sample(name), 3))
    assert [argument for code, argument, _ in operations if code.name == "GLOBAL"] == ["mlxidx _load_array"]


def test_a_pickle_of_a_view_holds_only_the_view():
    assert len(pickle.dumps(xp.zeros((1000, 1000))[0, :2])) < 200


def test_a_later_format_or_damaged_data_is_refused():
    with pytest.raises(ValueError, match=r"format 2; .* up to format 1"):
        xp._load_array(2, "anything")
    with pytest.raises(ValueError, match="size 3"):
        xp._load_array(1, "int8", (2, 2), b"abc")
