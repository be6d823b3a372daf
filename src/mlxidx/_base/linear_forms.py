"""Traced 0-d integers as sums of multiples of others, which is how the length of `x[i : i + 3]` is known."""

from typing import Any, TypeAlias

import mlx.core as mx
import numpy as np

from mlxidx._base import dtypes
from mlxidx._mlx.traces import Trace, current

# A factor for each unknown. The key None has the constant term.
Form: TypeAlias = dict[object, int]


def _form(trace: Trace, value: Any) -> Form | None:
    if isinstance(value, (int, np.integer)):
        return {None: int(value)}
    if not isinstance(value, mx.array) or value.ndim or value.dtype not in dtypes.INTEGRAL:
        return None
    return trace.forms.setdefault(id(value), (value, {object(): 1}))[1]


def _sum(a: Form, b: Form, sign: int) -> Form:
    return {key: total for key in a | b if (total := a.get(key, 0) + sign * b.get(key, 0))}


def _constant(form: Form) -> int | None:
    return form.get(None, 0) if form.keys() <= {None} else None


def note_arithmetic(name: str, x1: Any, x2: Any, result: Any) -> Any:
    """Remember how `result`, which is returned, came of the operands of the function `name`."""
    if name in ("add", "subtract", "multiply") and (trace := current()) and not result.ndim:
        a, b = _form(trace, x1), _form(trace, x2)
        if a is None or b is None:
            return result
        if name != "multiply":
            trace.forms[id(result)] = result, _sum(a, b, 1 if name == "add" else -1)
        for form, other in (a, b), (b, a):
            if name == "multiply" and (factor := _constant(other)) is not None:
                trace.forms[id(result)] = result, _sum({}, form, factor)
    return result


def difference(x1: Any, x2: Any) -> int | None:
    """`x1 - x2`, if it is the same for any values, overflow apart."""
    if (trace := current()) is None or (a := _form(trace, x1)) is None or (b := _form(trace, x2)) is None:
        return None
    return _constant(_sum(a, b, -1))
