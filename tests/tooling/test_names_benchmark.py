"""The benchmark of NumPy's names runs, and times the same work on both sides. Nothing here depends on a time."""

import mlx.core as mx
import numpy as np

import mlxidx as xp
from benchmarks import names


def test_each_statement_gives_what_its_peer_gives():
    for statement, in_mlx in names.STATEMENTS.items():
        results = []
        for code, space in (statement, xp), (in_mlx, mx) if in_mlx else (statement, np):
            scope = names.inputs(space, names.SMALL_SIDE)
            result = eval(code, scope)
            parts = result if isinstance(result, (list, tuple)) else [scope["out"] if result is None else result]
            results.append([np.array(list(part) if isinstance(part, bytes) else part) for part in parts])
        for ours, theirs in zip(*results, strict=True):
            assert ours.shape == theirs.shape, statement
            if not any(word in statement for word in ("random", "rng", "partition")):
                np.testing.assert_allclose(ours * 1.0, theirs * 1.0, rtol=1e-3, atol=1e-4, err_msg=statement)


def test_the_command_prints_a_row_for_each_statement(capsys):
    names.main(["hstack|identity", "--size", "64", "--rounds", "1"])
    output = capsys.readouterr().out
    assert "| `np.hstack([v, w])` | NumPy |" in output
    assert "| `np.identity(side)` | MLX |" in output
    assert "of 2 " in output
