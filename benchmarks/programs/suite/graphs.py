"""Algorithms on lists of edges."""

import numpy as np

from benchmarks.programs.suite.program import program


@program(nodes=(3_000, 1_000_000), edges=(30_000, 16_000_000))
def pagerank(lib, inputs, nodes, edges):
    """5 rounds of PageRank on skewed edges."""
    senders = inputs.indices(edges, nodes)
    src, dst = lib.load(senders), lib.load(inputs.indices(edges, nodes, "skewed"))
    degree, start = lib.load(inputs.degrees(senders, nodes)), lib.load(inputs.uniform(nodes, 0, 2))

    @lib.compile
    def step(rank):
        return 0.15 + 0.85 * lib.add_at(lib.zeros(nodes), dst, (rank / degree)[src])

    def run():
        rank = start
        for _ in range(5):
            rank = step(rank)
        return (lib.ns.log(rank),)  # So that the check sees the quiet nodes too.

    return run


@program(nodes=(3_000, 2_000_000), edges=(3_000, 4_000_000))
def components(lib, inputs, nodes, edges):
    """Connected components by hooking and pointer jumping, until no label changes."""
    src, dst = (lib.load(inputs.indices(edges, nodes)) for _ in range(2))
    start = lib.load(np.arange(nodes, dtype=np.int32))

    @lib.compile
    def step(labels):
        hooked = lib.min_at(labels[labels], dst, labels[src])
        hooked = lib.min_at(hooked, src, labels[dst])
        return hooked, (hooked != labels).any()

    def run():
        labels, changed = start, True
        while changed:
            labels, changed = step(labels)
        return (labels,)

    return run
