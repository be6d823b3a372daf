"""Steps that write to index arrays between uses of them, so that a stale fact gives a wrong answer or no error."""

import operator

import numpy as np

from support.programs.machine import Export
from support.programs.steps import step

INDEX_STEPS = []


def index_step(function):
    INDEX_STEPS.append(function)
    step(2)(function)


def an_index(m):
    """An array of the pool with small integers, which may be a view, or a new one."""
    fitting = [
        x
        for x in m.pool
        if x.theirs.dtype.kind in "iu" and x.theirs.ndim and x.theirs.size and np.all(np.abs(x.theirs * 1.0) < 99)
    ]
    if fitting and m.chance(0.85):
        return m.choice(fitting)
    return m.keep(m.indices(m.choice([2, 3, 5]), m.choice([(1,), (3,), (6,), (2, 3)])))


def a_table(m, index):
    """Integers, along a first axis that is just long enough for `index`, or just too short."""
    needed = max(int(index.theirs.max()) + 1, -int(index.theirs.min()))
    length = max(needed - m.chance(0.15), 1)
    return m.pair(m.rng.integers(0, 5, (length, *m.choice([(), (), (2,)]))))


@index_step
def use_an_index(m):
    index = an_index(m)
    table = a_table(m, index)
    if m.chance(0.5):
        m.run("read by index", lambda _, x, i: x[i], table, index)
    else:
        values = m.pair(m.rng.integers(0, 9, index.theirs.shape + table.theirs.shape[1:]))
        m.run("write by index", lambda _, x, i, v: x.__setitem__(i, v), m.keep(table), index, values)


@index_step
def change_an_index(m):
    index, value = an_index(m), m.choice([0, 1, 4, 7, 20])
    place = m.random.randrange(len(index.theirs))
    name, write = m.choice(
        [
            ("index[k] = v", lambda _, i: i.__setitem__(place, value)),
            ("index[[k]] = v", lambda n, i: i.__setitem__(n.asarray([place]), n.asarray(value, dtype=i.dtype))),
            ("index[::-1][k] = v", lambda _, i: i[::-1].__setitem__(place, value)),
            ("index[mask] = v", lambda _, i: i.__setitem__(i == i.max(), value)),
            ("index += v", lambda _, i: operator.iadd(i, value) is None or None),
        ]
    )
    m.run(name, write, index)


@index_step
def change_an_index_through_numpy(m):
    index, value = an_index(m), m.choice([0, 3, 20])
    if index.theirs.flags.writeable:
        m.record("np.asarray(index)[0] = v", (index, value), {})
        shared = np.asarray(index.ours)
        shared[0] = index.theirs[0] = value
        if m.chance(0.5):
            m.shared.append(Export(shared, index.theirs))


@index_step
def derive_an_index(m):
    index, number = an_index(m), m.choice([1, 2, 3, 60])
    name, derive, is_view = m.choice(
        [
            ("index + n", lambda _, i: i + number, False),
            ("n - index", lambda _, i: number - i, False),
            ("index * n", lambda _, i: i * number, False),
            ("index // n", lambda _, i: i // number, False),
            ("index % n", lambda _, i: i % number, False),
            ("clip", lambda n, i: n.clip(i, 1, number), False),
            ("where", lambda n, i: n.where(i > 1, i, number), False),
            ("argsort", lambda n, i: n.argsort(i, stable=True), False),
            ("astype", lambda n, i: n.astype(i, [n.uint8, n.int8, n.int64, n.int32][number % 4]), False),
            ("copy", lambda _, i: i.copy(), False),
            ("index[1:]", lambda _, i: i[1:], True),
        ]
    )
    m.run(name, derive, index, view=is_view)
