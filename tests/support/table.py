"""The rows of tests/transforms/cases, and the arrays that they are run on. That package says how to write a row."""

import ast
import importlib
import pkgutil
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from types import ModuleType

import numpy as np

import mlxidx as xp


def _floats(shape, low=-2.0, high=2.0):
    return lambda rng, n, m: rng.uniform(low, high, shape(n, m))


def _positive_definite(rng, n, m):
    root = rng.uniform(-1, 1, (n, n))
    return root @ root.T + np.diag(np.arange(1.0, n + 1))


# Each takes a generator and the sizes n and m.
INPUTS = {
    **dict.fromkeys("xy", _floats(lambda n, m: (n, m))),
    **dict.fromkeys("vw", _floats(lambda n, m: n)),
    "s": _floats(lambda n, m: ()),
    "t": _floats(lambda n, m: (n, m, 3)),
    "p": _floats(lambda n, m: (n, m), 0.5, 2),
    "u": _floats(lambda n, m: (n, m), -0.9, 0.9),
    "up": lambda rng, n, m: np.cumsum(rng.uniform(0.2, 1, n)) - 2,
    "a": lambda rng, n, m: rng.uniform(-1, 1, (n, n)) + np.diag(np.arange(2.0, n + 2)),
    "spd": _positive_definite,
    **dict.fromkeys("kl", lambda rng, n, m: rng.integers(0, 6, (n, m))),
    "i": lambda rng, n, m: rng.integers(-n, n, n),
    "j": lambda rng, n, m: rng.integers(0, 3, n),
    "ij": lambda rng, n, m: rng.integers(-n, n, (n, m)),
    **dict.fromkeys("bc", lambda rng, n, m: rng.random((n, m)) < 0.5),
    "mask": lambda rng, n, m: rng.permutation(n) % 2 == 0,
}


@dataclass
class Row:
    code: str
    _: KW_ONLY
    replays: bool = False
    needs_values: bool = False
    unmapped: str = ""
    no_derivative: str = ""

    @cached_property
    def _tree(self):
        return ast.parse(self.code)

    @cached_property
    def inputs(self):
        """The names of the arrays that the code reads."""
        names = {node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name)}
        return [name for name in INPUTS if name in names] or ["x"]

    @cached_property
    def calls(self):
        """The dotted names that the code calls."""
        return {ast.unparse(node.func) for node in ast.walk(self._tree) if isinstance(node, ast.Call)}

    @cached_property
    def function(self):
        """The code as a function of its inputs. It returns a flat list, and writes only to copies."""
        *steps, last = map(ast.unparse, self._tree.body)
        names = ", ".join(self.inputs)
        scope = {name: getattr(xp, name) for name in xp.__all__}
        exec(f"def run({names}): {'; '.join([*steps, f'return {last}'])}", scope)
        return lambda *arrays: _flat(scope["run"](*(xp.asarray(x, copy=True) for x in arrays)))


def _flat(result):
    return [x for item in result for x in _flat(item)] if isinstance(result, (list, tuple)) else [result]


def public_functions(module=xp, prefix=""):
    """The dotted name of every function of the namespace and its extensions."""
    for name in module.__all__:
        value = getattr(module, name)
        if isinstance(value, ModuleType):
            yield from public_functions(value, f"{prefix}{name}.")
        elif callable(value) and not isinstance(value, (type, xp.dtype)):
            yield prefix + name


def load(package):
    """The rows of all modules of `package`, and the reason for each function that has none."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    modules = [importlib.import_module(f"{package}.{module.name}") for module in found]
    rows = [Row(row) if isinstance(row, str) else row for module in modules for row in module.ROWS]
    groups = [group for module in modules for group in getattr(module, "NO_MEANING", {}).items()]
    return rows, {name: reason for reason, names in groups for name in names.split()}
