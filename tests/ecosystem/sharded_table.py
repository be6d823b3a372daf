"""One rank of test_distributed.py. Arguments: the file of inputs and the file for this rank's results."""

import sys

import mlx.core as mx
import numpy as np

import mlxidx as xp

world = mx.distributed.init(strict=True, backend="ring")
inputs = {name: xp.asarray(values) for name, values in np.load(sys.argv[1]).items()}
rank, rows = world.rank(), len(inputs["table"]) // world.size()
shard = xp.asarray(inputs["table"][rank * rows : (rank + 1) * rows], copy=True)

# Each rank brings a batch of its own, and serves the part of all batches that falls in its shard.
ids, changes = (xp.asarray(mx.distributed.all_gather(inputs[name][rank])) for name in ("ids", "changes"))
local = xp.where(ids // rows == rank, ids % rows, rows)


def look_up():
    return xp.asarray(mx.distributed.all_sum(xp.take(shard, local, axis=0, mode="fill", fill_value=0)))


before = look_up()
shard = shard.at[local].add(changes, mode="drop")
np.savez(sys.argv[2], before=before, after=look_up(), table=xp.asarray(mx.distributed.all_gather(shard)))
