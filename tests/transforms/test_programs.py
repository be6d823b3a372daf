"""Random programs give NumPy's answers when compiled, with arrays and views of them as state.

`MLXIDX_TEST_PROGRAMS` and `MLXIDX_TEST_SEED` choose how many and the first.
"""

import os
from collections import Counter
from functools import partial

import array_api_compat.numpy as numpy_namespace
import numpy as np
import pytest
from support.helpers import INTEGERS, host, random_bits
from support.programs import steps
from support.programs.index_steps import INDEX_STEPS
from support.programs.machine import Machine, Pair, assert_agree

import mlxidx as xp
from mlxidx._array.families import root_of
from mlxidx._array.scalars import is_scalar

# The other steps need values. Floats are left out, since their arithmetic is exact only for the first values.
NEED_VALUES = "search", "duplicate", "export", "write_to_export"
TRACEABLE = [step for step in steps.STEPS if step.__name__ not in NEED_VALUES and step not in INDEX_STEPS]
STEPS_BEFORE, STEPS_COMPILED, ROUNDS = 20, 12, 3


def pairs_in(value):
    if isinstance(value, Pair):
        return [value]
    return [pair for item in value for pair in pairs_in(item)] if type(value) in (list, tuple) else []


def on_a_copy(function, space, x, *args, **kwargs):
    return function(space, x.copy(), *args, **kwargs)


class Recorder(Machine):
    """A machine that notes the calls which both sides accept, and can repeat them on other arrays."""

    def start(self):
        self.state, self.arguments, self.program = list(self.pool), [], []
        self.known = {id(pair): pair for pair in self.state}

    def keep(self, pair):
        self.kept.append(pair)
        return super().keep(pair)

    def run(self, name, function, *args, view=False, oracle=None, **kwargs):
        if isinstance(args[0], Pair) and isinstance(args[0].theirs, np.generic):
            return  # `+=` on a scalar, which comes as a second pair for one array.
        if view and is_scalar(args[0].ours):  # A scalar has no views, but its twin is a 0-d ndarray.
            oracle = partial(on_a_copy, oracle or function)
        pool, refused, self.kept = list(self.pool), self.tally["refused"], []
        super().run(name, function, *args, view=view, oracle=oracle, **kwargs)
        if self.tally["refused"] > refused:
            return
        for pair in pairs_in(args):
            # Masks and counts decide shapes, so they are captured as constants.
            is_constant = not any(pair is x for x in pool) and (pair.theirs.dtype == bool or name == "repeat")
            if id(pair) not in self.known and not is_constant:
                self.arguments.append(pair)
            self.known[id(pair)] = pair
        self.known.update({id(pair): pair for pair in self.kept})
        self.program.append(((oracle or function, function), args, kwargs, view, list(self.kept)))

    def repeat(self, side, state, arguments):
        """The program on one side, with these arrays for its state and arguments. Returns all that it made."""
        arrays = dict(zip(map(id, self.state + self.arguments), [*state, *arguments], strict=True))

        def bound(value):
            if isinstance(value, Pair):
                return arrays.get(id(value), value[side])
            return type(value)(map(bound, value)) if type(value) in (list, tuple) else value

        made = []
        for functions, args, kwargs, view, pairs in self.program:
            result = functions[side]((numpy_namespace, xp)[side], *bound(args), **kwargs)
            results = [] if result is None else result if isinstance(result, (tuple, list)) else [result]
            for pair, x in zip(pairs, results, strict=True):
                arrays[id(pair)] = (
                    x if side else np.asarray(x) if view and not is_scalar(pair.ours) else np.array(x, order="C")
                )
                made.append(arrays[id(pair)])
        return made


def run_program(seed, tally):
    machine = Recorder(seed, ["bool", *INTEGERS], tally)
    machine.kept, machine.worker_rate = [], 0
    for length in STEPS_BEFORE, STEPS_COMPILED:
        machine.start()
        while len(machine.program) < length:
            machine.choice(TRACEABLE)(machine)
    theirs, ours = ([pair[side] for pair in machine.state] for side in (0, 1))
    state = {"pool": ours, "roots": list(map(root_of, ours))}
    traces = []
    compiled = xp.compile(lambda *given: traces.append(1) or machine.repeat(1, state["pool"], given), state, state)
    for _ in range(ROUNDS):
        for pair in machine.state:
            if pair.theirs.flags.writeable:
                pair.theirs[...] = pair.ours[...] = random_bits(machine.rng, pair.theirs.shape, pair.theirs.dtype)
        expected = machine.repeat(0, theirs, [pair.theirs for pair in machine.arguments])
        results = compiled(*(pair.ours for pair in machine.arguments))
        for result, wanted in zip(results, expected, strict=True):
            assert_agree(host(result.copy()), wanted)
        for pair in machine.state + machine.arguments:
            assert_agree(host(pair.ours.copy()), pair.theirs)
    tally["replays"] += ROUNDS - len(traces)


@pytest.mark.compiles
@pytest.mark.usefixtures("unfused")
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_compiled_random_programs_agree_with_numpy():
    first, count = int(os.environ.get("MLXIDX_TEST_SEED", 0)), int(os.environ.get("MLXIDX_TEST_PROGRAMS", 100))
    tally = Counter()
    for seed in range(first, first + count):
        try:
            run_program(seed, tally)
        except Exception as error:
            error.add_note(f"MLXIDX_TEST_SEED={seed} fails in its first program.")
            raise
    assert tally["replays"] >= count
