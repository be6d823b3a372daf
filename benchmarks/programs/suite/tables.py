"""Updates of a few rows of a large table."""

from benchmarks.programs.suite.program import big_table, program


@program(rows=(4_096, 1_048_576), batch=(64, 4_096))
def table_updates(lib, inputs, rows, batch):
    """10 updates `table[ids] = table[ids] * 0.9 + v`, with one wait at the end."""
    table, v = big_table(lib, inputs, rows, 128), lib.load(inputs.uniform((batch, 128)))
    batches = [lib.load(inputs.indices(batch, rows, "distinct")) for _ in range(10)]

    @lib.compile
    def step(table, ids):
        table[ids] = table[ids] * 0.9 + v
        return table

    def run():
        nonlocal table
        for ids in batches:
            table = step(table, ids)
        return (table,)

    return run


@program(rows=(4_096, 2_097_152), batch=(64, 8_192))
def sparse_adagrad(lib, inputs, rows, batch):
    """8 steps of row-wise Adagrad, on rows that the host draws."""
    table, squares = big_table(lib, inputs, rows, 64), lib.zeros(rows)
    targets = lib.load(inputs.uniform((batch, 64)))
    batches = [inputs.indices(batch, rows, "distinct") for _ in range(8)]

    @lib.compile
    def step(table, squares, ids):
        gradient = table[ids] - targets
        squares[ids] += (gradient * gradient).mean(axis=1)
        table[ids] -= 0.1 * gradient / lib.ns.sqrt(squares[ids] + 1e-6)[:, None]
        return table, squares

    def run():
        nonlocal table, squares
        for ids in batches:
            table, squares = step(table, squares, lib.asarray(ids))
            lib.end_step(table, squares)
        return table, squares

    return run
