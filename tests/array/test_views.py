"""Views write through as NumPy's do, leave nothing behind, and cost linear work in loops."""

import gc
import sys
import weakref
from collections import Counter

import mlx.core as mx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.helpers import DTYPES, assert_equal, assert_same_bits, random_bits
from support.keys import dtypes, keys, on_device, outcome, seeds, shapes

import mlxidx as xp
from mlxidx._array import families, views, write_queue

# Each works on both kinds of array, given its namespace.
VIEWS = {
    "whole": lambda x, m: x[...],
    "new axis": lambda x, m: x[None],
    "row": lambda x, m: x[-1, ...],
    "column": lambda x, m: x[..., 0],
    "tail": lambda x, m: x[1:],
    "backwards": lambda x, m: x[..., ::-2],
    "iteration": lambda x, m: [*x[..., None, None]][-1],
    "unstack": lambda x, m: m.unstack(x[None, None], axis=1)[0],
    "T": lambda x, m: x.T,
    "mT": lambda x, m: x.mT,
    "swapaxes": lambda x, m: x.swapaxes(0, -1),
    "moveaxis": lambda x, m: m.moveaxis(x, 0, -1),
    "flip": lambda x, m: m.flip(x, axis=0),
    "expand_dims": lambda x, m: m.expand_dims(x, axis=-1),
    "squeeze": lambda x, m: x.squeeze(),
    "flat": lambda x, m: m.reshape(x, (-1,)),
    "halves": lambda x, m: m.reshape(x, (2, -1)),
    "by columns": lambda x, m: x.reshape(-1, order="F"),
    "ravel": lambda x, m: x.ravel(),
    "broadcast": lambda x, m: m.broadcast_to(x, (2, *x.shape)),
    "diagonal": lambda x, m: m.diagonal(x, 1),
}
READ_ONLY = ["broadcast", "diagonal"]


def write(x, key, values):
    x[key] = values


def links():
    gc.collect()
    return sum(type(thing) in (families.Link, families.Family) for thing in gc.get_objects())


@settings(max_examples=300)
@given(st.data(), seeds, shapes, dtypes)
def test_a_write_through_any_view_reaches_all_the_others(data, rng, shape, dtype):
    root = random_bits(rng, shape, dtype)
    pairs = [(root, xp.asarray(root))]
    for action in data.draw(st.lists(st.sampled_from([*VIEWS, *["key", "write", "drop"] * 7]), min_size=6)):
        theirs, ours = pairs[-1 if rng.random() < 0.5 else rng.integers(len(pairs))]
        if action == "drop":
            if len(pairs) > 1:
                del pairs[rng.integers(len(pairs))]
        elif action in VIEWS:
            if not isinstance(view := outcome(lambda a=action, x=theirs: VIEWS[a](x, np)), type):
                # A copy is row-major here, whatever order NumPy gives it.
                is_copy = view.size and not np.shares_memory(view, theirs)
                pairs.append((view.copy() if is_copy else view, VIEWS[action](ours, xp)))
        else:
            key = data.draw(keys(theirs.shape, basic=action == "key"))
            if isinstance(selected := outcome(lambda x=theirs, key=key: x[key]), type):
                continue
            if action == "key":
                pairs.append((np.asarray(selected), xp.asarray(ours[key])))
            elif theirs.flags.writeable:
                theirs[key] = values = random_bits(rng, selected.shape, dtype)
                ours[on_device(key)] = xp.asarray(values)
    for theirs, ours in pairs:
        assert_same_bits(ours, theirs)


@pytest.mark.parametrize("name", sorted(VIEWS.keys() - READ_ONLY))
@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_each_view_and_its_base_follow_each_other(rng, name, dtype):
    theirs = random_bits(rng, (4, 1, 3), dtype)
    ours = xp.asarray(theirs)
    their_view, our_view = VIEWS[name](theirs, np), VIEWS[name](ours, xp)
    their_view[...] = our_view[...] = random_bits(rng, their_view.shape, dtype)
    assert_same_bits(ours, theirs)
    theirs[1::2] = ours[1::2] = random_bits(rng, (2, 1, 3), dtype)
    assert_same_bits(our_view, their_view)


@pytest.mark.parametrize("view", [lambda z: z.real, lambda z: z.T.imag[1:], lambda z: z[::-1].view("float32")])
def test_parts_and_bits_are_views(view):
    theirs = (np.arange(6) * (1 + 2j)).astype("complex64").reshape(2, 3)
    ours = xp.asarray(theirs)
    their_view, our_view = view(theirs), view(ours)
    for base, part in (theirs, their_view), (ours, our_view):
        part[0] = -1
        base[1, 1] = 9 - 8j
    assert_equal(ours, theirs)
    assert_equal(our_view, their_view)


def test_many_rows_are_written_through_a_reversed_axis_of_length_one():
    theirs, ours = np.zeros((2, 3, 9000), "float32"), xp.zeros((2, 3, 9000))
    theirs[::-1][:1][:, [0, 2]] = ours[::-1][:1][:, [0, 2]] = np.ones((2, 9000), "float32")
    assert_equal(ours, theirs)


OVERLAPS = {
    "shift right": lambda x: write(x, np.s_[1:], x[:-1]),
    "shift left": lambda x: write(x, np.s_[:-1], x[1:]),
    "reverse": lambda x: write(x, ..., x[::-1]),
    "transpose": lambda x: write(x, ..., x.T),
    "row to column": lambda x: write(x, np.s_[:, 2], x[0]),
    "add the transpose": lambda x: x.__iadd__(x.T),
    "subtract a row": lambda x: x.__isub__(x[0]),
    "its own index": lambda x: write(x[0], x[0][::-1], x[1]),
    "swap rows, which NumPy does not": lambda x: [write(x, i, row) for i, row in enumerate((x[1], x[0]))],
}


@pytest.mark.parametrize("name", OVERLAPS)
def test_an_operand_may_overlap_the_target(name):
    theirs = np.arange(16).reshape(4, 4)
    ours = xp.asarray(theirs)
    if name == "its own index":
        theirs[0] = theirs[1, ::-1]  # NumPy leaves this overlap undefined; here the index is read first.
    else:
        OVERLAPS[name](theirs)
    OVERLAPS[name](ours)
    assert_equal(ours, theirs)


WRITES = {
    "key": lambda v: write(v, 0, 7),
    "nothing": lambda v: write(v, np.s_[:0], 7),
    "itself": lambda v: write(v, np.s_[1:], v[1:]),
    "indices": lambda v: write(v, xp.asarray([0]), xp.asarray(7, dtype=v.dtype)),
    "mask": lambda v: write(v, v != 0, 7),
    "operator": lambda v: v.__iadd__(1),
    "put": lambda v: xp.put(v, [0], [7]),
    "a view of it": lambda v: write(v[::-1].T, ..., 7),
}


@pytest.mark.parametrize("how", WRITES)
@pytest.mark.parametrize("name", READ_ONLY)
@pytest.mark.parametrize("dtype", ["int32", "complex128"])
def test_a_read_only_view_refuses_writes_and_follows_its_base(name, how, dtype):
    theirs = np.arange(9).reshape(3, 3).astype(dtype)
    ours = xp.asarray(theirs)
    view = VIEWS[name](ours, xp)
    with pytest.raises(ValueError, match="read-only"):
        WRITES[how](view)
    theirs[0] = ours[0] = -1
    assert_equal(view, VIEWS[name](theirs, np))


@pytest.mark.parametrize("dtype", DTYPES)
def test_copies_are_not_views(rng, dtype):
    theirs = random_bits(rng, (3, 3), dtype)
    x = xp.asarray(theirs)
    copies = [
        x[0, 0],
        x[[0]],
        x[np.ones(3, bool)],
        x.copy(),
        x.flatten(),
        x.T.reshape(-1),
        x.astype(dtype),
        x.T.ravel(),
    ]
    copies += [
        xp.asarray(x, copy=True),
        xp.concat([x]),
        xp.tile(x, (1,)),
        xp.roll(x, 0),
        x.at[...].get(),
        next(iter(x[0])),
    ]
    for other in copies:
        other[...] = 0
        assert_same_bits(x, theirs)


def test_a_plain_array_is_a_value_whose_writes_no_view_undoes():
    plain = mx.zeros((2, 2))
    flat, row = xp.reshape(plain, (4,)), xp.asarray(plain)[1]
    plain[0, 0] = 9
    flat[1] = row[0] = 5
    assert type(plain) is mx.array
    assert (plain.tolist(), flat.tolist(), row.tolist()) == ([[9, 0], [0, 0]], [0, 5, 0, 0], [5, 0])


def test_a_plain_array_that_is_shared_on_request_becomes_an_array():
    plain = mx.zeros((2, 2))
    earlier, row = plain * 1, xp.asarray(plain, copy=False)[1]
    plain[1, 0] = 9
    row[1] = 6
    assert (plain.tolist(), row.tolist(), earlier.tolist()) == ([[0, 0], [9, 6]], [9, 6], [[0, 0], [0, 0]])


def overwritten(x):
    row, column = x[0], x.T[1]
    row *= 3
    column[1:] = row[:2] * row[:2]
    return x


@pytest.mark.parametrize("transform", ["grad", "vmap", pytest.param("compile", marks=pytest.mark.compiles)])
def test_views_write_through_under_transforms(transform):
    values = np.arange(1, 10, dtype="float32").reshape(3, 3)
    x = xp.asarray(values)
    if transform == "grad":
        expected = np.array([[3 + 18 * 1, 3 + 18 * 2, 3], [1, 0, 1], [1, 0, 1]], "float32")
        assert_equal(xp.grad(lambda x: xp.sum(overwritten(x)))(x), expected)
    elif transform == "vmap":
        expected = np.stack([overwritten(values.copy()), overwritten(-values)])
        assert_equal(xp.vmap(overwritten)(xp.stack([x, -x])), expected)
    else:
        compiled = xp.compile(overwritten)
        for sign in 1, -1:
            assert_equal(compiled(sign * x), overwritten(sign * values))
    assert_equal(x, values)


def test_a_long_loop_of_writes_has_its_gradient():
    def total(x):
        for _ in range(write_queue._WRITES_PER_FLUSH + 9):
            x[0] += x[1]
        return xp.sum(x[0])

    assert_equal(xp.grad(total)(xp.ones((2, 1))), np.array([[1], [write_queue._WRITES_PER_FLUSH + 9]], "float32"))


@pytest.mark.parametrize("written", [False, True])
def test_a_dropped_view_leaves_nothing_behind(written):
    before = links()
    x = xp.zeros((4, 3))
    root, kept = weakref.ref(x), [x[:0], *(make(x, xp) for make in VIEWS.values())]
    cycle = [x[0]]
    cycle.append(cycle)
    if written:
        x[0, 0] = 1
    del x
    assert root() is not None
    del kept, cycle
    assert links() == before
    assert root() is None


def update_each_row(x):
    for row in x:
        row += 1


def update_listed_rows(x):
    for row in list(x):
        row[1:] = 1


def update_by_two_keys(x):
    for i in range(len(x)):
        x[i][0] = i


def update_beside_listed_rows(x):
    for i, _ in enumerate(list(x)):
        x[i, 0] = i


def consume(x):
    while len(x):
        x[0, 0] = len(x)
        x = x[1:]


def transpose_again_and_again(x):
    for i in range(len(x)):
        x = x.T
        x[0, 0] = i


def reshape_again_and_again(x):
    for i in range(len(x)):
        x = x.reshape(2, -1)
        x[0, 0] = i


def update_listed_columns(x):
    for column in list(x.reshape(4, -1).T):
        column += 1


def update_listed_chunks(x):
    flat = x.reshape(-1)
    for chunk in [flat[start : start + 3 + start % 2] for start in range(0, x.size, 4)]:
        chunk[1:] = 2


def reshape_a_long_chain(x):
    rest = x.reshape(-1)
    while len(rest):
        block, rest = rest[:4].reshape(2, 2).T, rest[4:].reshape(-1, 2).reshape(-1)
        block[0] = len(rest)


def update_beside_the_views_of_another(x):
    rows = list(x.copy())
    for i in range(len(rows)):
        rows.append(rows[i][1:])
        x[i, :2] = i


def update_listed_rows_through_numpy(x):
    for row in list(x):
        row[:] = np.asarray(row) + 1


def calls_made(function, *args):
    calls = Counter()
    sys.setprofile(lambda frame, event, _: calls.update([event]))
    try:
        function(*args)
    finally:
        sys.setprofile(None)
    return calls["call"] + calls["c_call"]


LOOPS = [update_each_row, update_listed_rows, update_by_two_keys, update_beside_listed_rows, consume]
MORE_LOOPS = [
    *(transpose_again_and_again, reshape_again_and_again, update_listed_columns, update_listed_chunks),
    *(reshape_a_long_chain, update_beside_the_views_of_another, update_listed_rows_through_numpy),
]


@pytest.mark.parametrize("loop", LOOPS + MORE_LOOPS)
@pytest.mark.parametrize("of_a_reshape", [False, True])
def test_a_loop_over_rows_does_linear_work(loop, of_a_reshape):
    work = {}
    for rows in 60, 240:
        theirs = np.zeros((rows, 4), "float32")
        ours = xp.zeros(4 * rows).reshape(rows, 4) if of_a_reshape else xp.zeros((rows, 4))
        loop(theirs)
        work[rows] = calls_made(loop, ours)
        assert_equal(ours, theirs)
    assert 0 < work[240] <= 4.2 * work[60]


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("wait_from", [2**19, 2**24], ids=["as on the CPU", "as on a GPU"])
def test_a_loop_over_rows_keeps_few_copies_of_the_matrix(monkeypatch, loop, wait_from):
    monkeypatch.setattr(views, "WAIT_FROM_BYTES", wait_from)
    x = xp.zeros((600, 1024))
    mx.eval(x)
    before = mx.get_active_memory()
    mx.reset_peak_memory()
    loop(x)
    mx.eval(x)
    assert mx.get_peak_memory() - before < 16 * x.nbytes
