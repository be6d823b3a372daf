"""The steps of a random program. Each makes one call that has an exact answer in NumPy.

Integers take any bits. Floats take any bits where they are only moved, and small whole numbers in arithmetic.
"""

import copy
import operator
import pickle

import numpy as np

from mlxidx._array.scalars import is_scalar
from support.helpers import random_bits
from support.keys import outcome
from support.programs.machine import Export, Pair, side

STEPS = []


def step(weight):
    return lambda function: STEPS.extend([function] * weight)


def by_kinds(table):
    return [(name, kinds) for kinds, names in table.items() for name in names.split()]


UNARY = by_kinds(
    {
        "iufc": "negative positive square conj isnan isinf isfinite round",
        "iuf": "abs sign ceil floor trunc",
        "biu": "bitwise_invert",
        "b": "logical_not",
    }
)
BINARY = by_kinds(
    {
        "biufc": "equal not_equal",
        "iufc": "add subtract multiply",
        "iuf": "less less_equal greater greater_equal maximum minimum",
        "biu": "bitwise_and bitwise_or bitwise_xor",
        "iu": "floor_divide remainder bitwise_left_shift bitwise_right_shift",
        "b": "logical_and logical_or logical_xor",
    }
)
IN_PLACE = by_kinds({"iufc": "iadd isub imul", "biu": "iand ior ixor", "iu": "ifloordiv imod ilshift irshift"})
REDUCTIONS = by_kinds({"biufc": "sum any all count_nonzero", "biu": "prod", "iuf": "max min"})
UPDATES = {"add": np.add, "subtract": np.subtract, "min": np.minimum, "max": np.maximum, "multiply": np.multiply}


@step(3)
def create(m):
    dtype, shape, size = m.dtype(), m.shape(), m.choice([0, 1, 3, 4, -1])
    name, args = m.choice(
        [
            *[(name, [shape]) for name in ("zeros", "ones")],
            *[(name, [m.array()]) for name in ("zeros_like", "ones_like")],
            ("full", [shape, m.number(dtype)]),
            ("full_like", [m.array(), m.number(dtype)]),
            ("eye", [size, 3]),
            ("asarray", [m.fresh(shape, dtype).theirs.tolist()]),
        ]
    )
    m.call(name, *args, dtype=dtype)


@step(1)
def count(m):
    name = m.choice(["arange", "tril_indices", "triu_indices"])
    m.call(name, m.choice([0, 2, 5]), m.random.randint(-3, 6), m.choice([1, 2, 3]))


@step(10)
def index(m):
    x = m.array()
    key = m.key(x, basic=m.chance(0.6))
    is_basic = not any(isinstance(entry, np.ndarray) for entry in side(key if type(key) is tuple else (key,), 0))
    m.run("getitem", lambda _, x, key: x[key], x, key, view=is_basic)


@step(8)
def view(m):
    x = m.array()
    shape, size = x.theirs.shape, x.theirs.size
    name, args, kwargs = m.choice(
        [
            ("flip", [], {"axis": m.axes(x)}),
            ("permute_dims", [tuple(m.random.sample(range(len(shape)), len(shape)))], {}),
            ("moveaxis", [m.axis(x), m.axis(x)], {}),
            ("expand_dims", [], {"axis": m.axis(x)}),
            ("squeeze", [], {"axis": m.axis(x)}),
            ("broadcast_to", [(2, *shape)], {}),
            ("matrix_transpose", [], {}),
            ("unstack", [], {"axis": m.axis(x)}),
            ("diagonal", [], {"offset": m.random.randint(-2, 2)}),
            (m.choice(["real", "imag"]) if x.theirs.dtype == np.complex64 else "flip", [], {}),
            ("diag", [m.random.randint(-2, 2)], {}),
            *[("reshape", [new], {}) for new in [(size,), (2, -1), shape[::-1]]],
        ]
    )
    if name == "diagonal":
        m.run(name, lambda space, x, **kwargs: space.linalg.diagonal(x, **kwargs), x, view=True, **kwargs)
    elif name in ("real", "imag") and m.chance(0.5):
        m.run(f".{name}", lambda _, x: getattr(x, name), x, view=True)
    elif shape or name != "flip":  # NumPy flips a 0-d array into a scalar.
        m.call(name, x, *args, view=True, **kwargs)


def selected_shape(x, key):
    shape = outcome(lambda: x.theirs[side(key, 0)].shape)
    return shape if isinstance(shape, tuple) else ()


def unaliased(function):
    """NumPy's routines that do not guard against an operand that overlaps the target."""
    return lambda space, x, *args: function(space, x, *copy.deepcopy(args))


@step(12)
def assign(m):
    x = m.array()
    key, dtype = m.key(x, basic=m.chance(0.5)), x.theirs.dtype
    shape = selected_shape(x, key)
    value = m.like(shape, dtype) if shape and m.chance(0.7) else m.number(dtype)

    def write(_, x, key, value):
        x[key] = value

    m.run("setitem", write, x, key, value, oracle=unaliased(write))


@step(6)
def update_in_place(m):
    name, kinds = m.choice(IN_PLACE)
    x = m.array(kinds, tame="fc")
    key, dtype = m.key(x) if m.chance(0.5) else ..., x.theirs.dtype
    shape = selected_shape(x, key)
    value = m.like(shape, dtype, tame="fc") if shape and m.chance(0.7) else m.number(dtype)

    def update(_, x, key, value):
        if key is ...:
            getattr(operator, name)(x, value)
        else:
            x[key] = getattr(operator, name)(x[key], value)

    if key is ... and is_scalar(x.ours):  # It is rebound, and whoever else has it keeps its value.
        m.run(name, lambda _, x, value: getattr(operator, name)(x, value), Pair(x.theirs[()], x.ours), value)
    else:
        m.run(name, update, x, key, value)


@step(3)
def update_at(m):
    name = m.choice(list(UPDATES))
    x = m.array({"multiply": "iu", "min": "iuf", "max": "iuf"}.get(name, "iufc"), tame="fc", ndim=1)
    key = m.key(x)

    def oracle(_, x, key, value):
        # The flat positions spare `ufunc.at` the keys that it mishandles.
        positions, result = np.arange(x.size).reshape(x.shape)[key], x.flatten()
        UPDATES[name].at(result, np.ravel(positions), np.broadcast_to(value, np.shape(positions)).ravel())
        return result.reshape(x.shape)

    value = m.fresh(m.choice([selected_shape(x, key), ()]), x.theirs.dtype, tame=True)
    m.run(f"at.{name}", lambda _, x, key, value: getattr(x.at[key], name)(value), x, key, value, oracle=oracle)


@step(5)
def take_and_put(m):
    x = m.array(ndim=1)
    shape, dtype, axis = x.theirs.shape, x.theirs.dtype, m.random.randrange(x.theirs.ndim)
    if not x.theirs.size:
        return
    name, int64 = m.choice(["take", "take_along_axis", "put", "put_along_axis", "fill_diagonal"]), np.dtype("int64")
    along = m.indices(shape[axis], (*shape[:axis], 3, *shape[axis + 1 :]), int64)

    def write(space, x, *args):
        getattr(space, name)(x, *args)

    def write_all_or_nothing(space, x, *args):
        result = x.copy()
        write(space, result, *args)
        x[...] = result

    if name == "take":
        m.call(name, x, m.indices(shape[axis], (4,), int64), axis=axis, mode=m.choice(["raise", "wrap", "clip"]))
    elif name == "take_along_axis":
        m.call(name, x, along, axis=axis)
    else:
        args = {
            "put": [m.indices(x.theirs.size, (4,), int64), m.fresh((m.choice([1, 3, 4]),), dtype)],
            "put_along_axis": [along, m.fresh(along.theirs.shape, dtype), axis],
            "fill_diagonal": [m.number(dtype)],
        }
        m.run(name, write, x, *args[name], oracle=write_all_or_nothing)


@step(4)
def unary(m):
    name, kinds = m.choice(UNARY)
    m.call(name, m.array(kinds, tame="fc" if name == "square" else "c"))


@step(7)
def binary(m):
    name, kinds = m.choice(BINARY)
    x = m.array(kinds, tame="fc")
    if m.chance(0.2):
        y = m.number(x.theirs.dtype)
    else:
        dtype = m.dtype(kinds) if m.chance(0.3) else x.theirs.dtype
        # Where NumPy makes floats of integers, mlxidx's promotion is its own.
        promoted, given = np.result_type(x.theirs, dtype).kind, {x.theirs.dtype.kind, dtype.kind}
        if promoted not in kinds or (promoted in "fc" and given & {"i", "u"}):
            dtype = x.theirs.dtype
        y = m.like(x.theirs.shape, dtype, tame="fc")
    m.call(name, *m.random.sample([x, y], 2))


@step(4)
def reduce(m):
    name, kinds = m.choice(REDUCTIONS)
    x = m.array(kinds, tame="fc" if name == "sum" else "")
    m.call(name, x, axis=m.axes(x), keepdims=m.chance(0.3))


@step(4)
def along_an_axis(m):
    table = {"iuf": "sort argsort argmax argmin", "iufc": "cumulative_sum diff", "iu": "cumulative_prod"}
    name, kinds = m.choice(by_kinds(table))
    # The standard leaves open where a descending sort puts NaN.
    options = {"descending": True} if name.endswith("sort") and m.chance(0.3) else {}
    x = m.array(kinds, tame="fc" if options or name in ("cumulative_sum", "diff") else "", ndim=1)
    m.call(name, x, axis=m.axis(x), **options)


@step(5)
def rearrange(m):
    x = m.array(ndim=1)
    shape, dtype, axis = x.theirs.shape, x.theirs.dtype, m.axis(x)
    length = shape[axis] if axis < len(shape) else 2
    name = m.choice(["concat", "stack", "roll", "tile", "repeat", "compress", "where", "tril", "triu"])
    if name in ("concat", "stack"):
        m.call(name, [x, m.like(shape, dtype)], axis=axis)
    elif name == "roll":
        m.call(name, x, m.random.randint(-9, 9), axis=m.choice([axis, None]))
    elif name == "tile":
        m.call(name, x, m.choice([(2,), (1, 2), (2, 0), (1.5,)]))
    elif name == "repeat":
        m.call(name, x, m.choice([2, m.pair(m.rng.integers(0, 3, length))]), axis=axis)
    elif name == "compress":
        m.call(name, m.fresh((length,), bool), x, axis=axis)
    elif name == "where":
        m.call(name, m.like(shape, np.dtype(bool)), x, m.like(shape, dtype))
    else:
        m.call(name, m.array(ndim=2), k=m.random.randint(-2, 2))


@step(3)
def search(m):
    name = m.choice(["nonzero", "argwhere", "flatnonzero", "unique_all", "unique_counts", "isin", "searchsorted"])
    x = m.array("iuf" if name == "searchsorted" else "biuf", tame="f", ndim=1)
    if name == "isin":
        m.call(name, x, m.like((4,), x.theirs.dtype, tame="f"))
    elif name == "searchsorted":
        m.call(name, m.pair(np.sort(x.theirs, None)), m.fresh((5,), x.theirs.dtype), side=m.choice(["left", "right"]))
    else:
        m.call(name, x)


@step(2)
def multiply_matrices(m):
    x = m.array("iufc", tame="fc", ndim=1)
    length, dtype = x.theirs.shape[-1] + m.chance(0.05), x.theirs.dtype
    name = m.choice(["matmul", "vecdot", "tensordot"])
    y = m.fresh((length,) if name == "vecdot" else (length, 2), dtype, tame=dtype.kind in "fc")
    m.call(name, x, y, **({"axes": 1} if name == "tensordot" else {}))


@step(2)
def convert(m):
    x = m.array(tame="fc")
    kinds = {"c": "c", "f": "bifc"}.get(x.theirs.dtype.kind, "biufc")
    m.call("astype", x, m.dtype(kinds))


@step(3)
def duplicate(m):
    ways = {
        "copy": lambda _, x: copy.copy(x),
        "deepcopy": lambda _, x: copy.deepcopy(x),
        "pickle": lambda _, x: pickle.loads(pickle.dumps(x)),
        "through NumPy": lambda space, x: space.asarray(np.asarray(x)),
        "through DLPack": lambda space, x: space.from_dlpack(np.from_dlpack(x)),
    }
    name = m.choice(list(ways))
    m.run(name, ways[name], m.array(), oracle=lambda _, x: x)


@step(3)
def export(m):
    x = m.array()
    m.record("export", [x], {})
    if m.chance(0.3) or not x.theirs.flags.writeable:
        m.exports.append((m.choice([np.asarray, np.from_dlpack][x.theirs.flags.writeable :])(x.ours), x.theirs.copy()))
    else:
        m.shared.append(Export(m.on_some_thread(np.asarray, x.ours), x.theirs))


@step(3)
def write_to_export(m):
    if m.shared:
        shared, theirs = m.choice(m.shared)
        key = side(m.key(Pair(theirs, None), basic=True), 0)
        if not isinstance(selected := outcome(lambda: theirs[key]), type):
            m.record("write to an export", [Pair(theirs, None), key], {})
            shared[key] = theirs[key] = random_bits(m.rng, selected.shape, theirs.dtype)
