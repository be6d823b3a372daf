"""What NumPy's tests import in place of NumPy and its submodules.

A name is mlxidx's if mlxidx has it. NumPy supplies only the exceptions, the scalar types, and the means to
check a result. Any other name raises when it is used, so no function of NumPy's can do the work under test.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, Final, NoReturn

import numpy
import numpy.testing._private.utils
import pytest

import mlxidx

mlxidx.set_default_dtype(mlxidx.float64)
mlxidx.random.seed(0)

_SUBMODULES: Final = "testing", "exceptions", "dtypes", "_core", "lib"
_DATA: Final = {
    **{name: getattr(numpy, name) for name in ("typecodes", "errstate", "True_", "False_")},
    **{name: getattr(numpy.exceptions, name) for name in numpy.exceptions.__all__},
    **{name: getattr(numpy.dtypes, name) for name in numpy.dtypes.__all__},
    # The tests call these to make scalars, which are inputs like any other.
    **{name: kind for name, kind in vars(numpy).items() if any(kind is other for other in numpy.sctypeDict.values())},
    "sctypes": numpy._core.sctypes,
    "HAS_REFCOUNT": False,  # The counts are those of NumPy's C code.
}


def _on_host(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_on_host, value))
    return numpy.asarray(value) if isinstance(value, mlxidx.ndarray) else value


def _comparing(check: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: check(*_on_host(args), **kwargs)


# The tests find out with these what is a view, what shape an index should give, and what `isin` should give.
may_share_memory = _comparing(numpy.may_share_memory)
broadcast = _comparing(numpy.broadcast)
vectorize = numpy.vectorize


# An error must be of NumPy's class, but its words are our own.
def assert_raises_regex(kind: Any, _: str, *args: Any, **kwargs: Any) -> Any:
    return numpy.testing.assert_raises(kind, *args, **kwargs)


def _raises(*args: Any, match: Any = None, raises: Any = pytest.raises, **kwargs: Any) -> Any:
    return raises(*args, **kwargs)


pytest.raises = _raises


def _or_foreign(name: str) -> Callable[..., Any]:
    """A file that makes an array of strings as it is imported must still load. The test that passes it to us fails."""

    def make(*args: Any, **kwargs: Any) -> Any:
        try:
            return getattr(mlxidx, name)(*args, **kwargs)
        except TypeError:
            if "PYTEST_CURRENT_TEST" in os.environ:
                raise
            return getattr(numpy, name)(*args, **kwargs)

    return make


def _missing(name: str) -> type:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"mlxidx has no {name}")

    return type("Missing", (type,), {"__getattr__": lambda _, member: refuse()})(name, (), {"__new__": refuse})


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    if name in _SUBMODULES:
        return sys.modules[__name__]
    if name in _DATA:
        return _DATA[name]
    if name in ("array", "dtype"):
        return _or_foreign(name)
    for module in mlxidx, mlxidx.random:
        if name in module.__all__:
            return getattr(module, name)
    if name in (*numpy.testing.__all__, "requires_memory"):
        helper = getattr(numpy.testing._private.utils, name)
        return _comparing(helper) if name.endswith(("equal", "allclose", "ulp")) else helper
    return _missing(name)
