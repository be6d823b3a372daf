"""Two ranks of `mx.distributed` on loopback share a table of int64."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest
from support.helpers import random_bits

RANKS = 2
SECONDS = 120


def free_addresses():
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(RANKS)]
        return [[f"127.0.0.1:{server.getsockname()[1]}"] for server in servers]


@pytest.mark.subprocess
@pytest.mark.skipif(not mx.distributed.is_available("ring"), reason="this build of MLX has no ring back end")
def test_a_sharded_table_is_looked_up_and_updated(rng, tmp_path):
    table, changes = random_bits(rng, (10, 3), "int64"), random_bits(rng, (RANKS, 12, 3), "int64")
    ids = rng.integers(0, 10, (RANKS, 12))
    np.savez(tmp_path / "inputs.npz", table=table, ids=ids, changes=changes)
    (tmp_path / "hosts.json").write_text(json.dumps(free_addresses()))

    with ExitStack() as stack:
        processes = []
        for rank in range(RANKS):
            script = Path(__file__).with_name("sharded_table.py")
            command = [sys.executable, script, tmp_path / "inputs.npz", tmp_path / f"{rank}.npz"]
            variables = {"MLX_RANK": str(rank), "MLX_HOSTFILE": str(tmp_path / "hosts.json")}
            processes.append(stack.enter_context(subprocess.Popen(command, env=os.environ | variables)))
            stack.callback(processes[-1].kill)
        assert [process.wait(SECONDS) for process in processes] == [0] * RANKS

    updated = table.copy()
    np.add.at(updated, ids, changes)
    expected = {"before": table[ids.ravel()], "after": updated[ids.ravel()], "table": updated}
    for rank in range(RANKS):
        with np.load(tmp_path / f"{rank}.npz") as results:
            for name, values in expected.items():
                np.testing.assert_array_equal(results[name], values, strict=True)
