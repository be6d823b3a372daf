"""Checks of values that a trace may hide. Our transforms return the evidence, and judge it after the call."""

from collections.abc import Callable, Sequence

import mlx.core as mx

from mlxidx._mlx import buffers, traces
from mlxidx._mlx.traces import Check
from mlxidx._mlx.tracing import can_read


def verify(judge: Callable[..., None], *evidence: mx.array) -> None:
    """Call `judge` with the values of `evidence`, a few integers or flags: now, or when a transform has them.

    Each `vmap` puts one more axis in front of them. Under MLX's own transforms `judge` is never called, so what
    follows a check must be safe for any values.
    """
    verify_all([Check(judge, evidence)])


def verify_all(checks: Sequence[Check]) -> None:
    """`verify` each in turn, with one wait."""
    if can_read(*[x for check in checks for x in check.evidence]):  # Waits.
        for judge, evidence, *_ in checks:
            if all(x.size for x in evidence):  # An empty batch has no faults.
                judge(*map(buffers.read_only, evidence))
    elif len(checks) > 1:  # One that was made inside `mx.vmap` can never be read, and must not hide the others.
        for check in checks:
            verify_all([check])
    elif trace := traces.current():
        trace.checks += [check._replace(evidence=[mx.stop_gradient(x) for x in check.evidence]) for check in checks]
