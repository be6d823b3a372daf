"""Random programs give NumPy's answers. For a long run:

    MLXIDX_TEST_STEPS=1000000 MLXIDX_TEST_SEED=1 pytest tests/array/test_programs.py

`MLXIDX_TEST_DTYPES=int64,float32` narrows the dtypes, and `MLXIDX_TEST_SECONDS` ends the run early.
"""

import itertools
import os
import time
from collections import Counter

import pytest
from support.helpers import DTYPES
from support.programs.index_steps import INDEX_STEPS
from support.programs.machine import Machine
from support.programs.steps import STEPS

STEPS_PER_PROGRAM = 100


def run_program(seed, dtypes, tally, steps=STEPS):
    machine = Machine(seed, dtypes, tally)
    # Programs that are seldom checked build long lazy graphs.
    rate = machine.choice([0.0, 0.1, 1.0])
    try:
        while machine.calls < STEPS_PER_PROGRAM:
            machine.choice(steps)(machine)
            if machine.chance(rate):
                machine.check_all()
        machine.check_all()
    except Exception as error:
        error.add_note(f"MLXIDX_TEST_SEED={seed} fails in its first program. The last calls:\n{machine.story()}")
        raise
    return machine.calls


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random_programs_agree_with_numpy(capsys):
    wanted, first = int(os.environ.get("MLXIDX_TEST_STEPS", 5000)), int(os.environ.get("MLXIDX_TEST_SEED", 0))
    dtypes = os.environ.get("MLXIDX_TEST_DTYPES", ",".join(DTYPES)).split(",")
    end = time.monotonic() + float(os.environ.get("MLXIDX_TEST_SECONDS", "inf"))
    steps, tally = 0, Counter()
    for seed in itertools.count(first):
        steps += run_program(seed, dtypes, tally)
        if steps >= wanted or time.monotonic() > end:
            break
    refused = tally.pop("refused", 0)
    with capsys.disabled():
        print(f"\n{steps:,} steps of {len(tally)} kinds, seeds {first} to {seed}; both sides refused {refused:,}")
    assert refused < steps / 4


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random_programs_that_rewrite_their_indices():
    tally = Counter()
    for seed in range(8):
        run_program(seed, ["int8", "uint8", "int32", "int64"], tally, INDEX_STEPS)
    assert 10 < tally["refused"] < tally["read by index"] + tally["write by index"]
