"""No fused kernel holds a step for which Metal would take a fast, inexact function."""

import io
import re
import warnings
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest
from support import table

import mlxidx as xp
from mlxidx._mlx import compiling

KERNELS = Path(mx.__file__).parent / "include" / "mlx" / "backend" / "metal" / "kernels"
# Metal's functions that have a fast form, and MLX's own that call one.
HAS_FAST_FORM = r"fmod|pow|exp|log|sqrt|rsqrt|a?(sin|cos|tan)h?|atan2|log1p|expm1f|erf|erfinv"


@pytest.fixture(scope="module")
def fast_steps():
    """The primitives whose Metal source calls such a function other than as `precise`."""
    source = "".join((KERNELS / f"{kind}_ops.h").read_text() for kind in ("unary", "binary"))
    structs = re.findall(r"^struct (\w+) \{(.*?)^\};", source, re.S | re.M)
    return {name for name, body in structs if re.search(rf"(?<!precise::)\b({HAS_FAST_FORM})\(", body)}


@pytest.fixture
def as_on_metal(monkeypatch):
    monkeypatch.setattr(compiling, "backend", lambda: "metal")


def fused_steps(function, *operands):
    """The names of the steps that MLX fuses in `function`. Nothing is evaluated."""
    graph = io.StringIO()
    mx.export_to_dot(graph, mx.compile(lambda *arrays: function(*arrays))(*operands))
    kernels = re.findall(r'label ="Compiled(\w+)"', graph.getvalue())
    return {step for kernel in kernels for step in re.findall(r"[A-Z][a-z0-9]*(?:AddExp|Inv\b)?", kernel)}


def test_the_search_finds_a_fast_step(fast_steps):
    assert {"Remainder", "Log1p", "Power", "LogAddExp"} <= fast_steps
    assert not {"Log", "Sin", "Sqrt", "Divide"} & fast_steps
    x = mx.ones(3)
    assert fused_steps(lambda a: mx.log1p(a) % 7 + mx.logaddexp(a, 1), x) & fast_steps == {
        "Log1p",
        "Remainder",
        "LogAddExp",
    }


def test_no_function_fuses_a_fast_step(fast_steps, as_on_metal, monkeypatch):
    found = {}

    def inspected(function):
        def call(*operands):
            if any(mx.issubdtype(x.dtype, mx.inexact) for x in operands):
                found.setdefault(function, set()).update(fused_steps(function, *operands))
            return function(*operands)

        return call

    monkeypatch.setattr(compiling, "FUSE_FROM", 1)
    monkeypatch.setattr(compiling, "_shapeless", inspected)
    rng = np.random.default_rng(0)
    for row in table.load("transforms.cases")[0]:
        values = [table.INPUTS[name](rng, 4, 3) for name in row.inputs]
        for dtype in "float32", "complex64":
            with warnings.catch_warnings(action="ignore"):
                try:
                    row.function(*(x.astype(dtype) if x.dtype.kind == "f" else x for x in values))
                except TypeError:
                    assert dtype == "complex64"
    assert len(found) > 20
    assert not {function: steps & fast_steps for function, steps in found.items() if steps & fast_steps}


@pytest.mark.parametrize("function", [lambda x: 2 * x % 7 + 1, lambda x: 2 * x // 7, lambda x: xp.log(x * 1j)])
def test_the_users_compile_does_not_fuse_ours_either(fast_steps, as_on_metal, function):
    steps = fused_steps(lambda x: function(xp.asarray(x)), mx.ones(3))
    assert steps
    assert not steps & fast_steps
