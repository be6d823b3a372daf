"""Forcing the routes of `dispatch`, so that small cases reach those meant for large ones."""

from contextlib import contextmanager
from unittest import mock

from mlxidx._indexing import access, dispatch, primitives

# What an update of a few entries of a large array does.
IN_PLACE = {"LARGE_BYTES": 0, "SMALL": 0, "SPARSE": 0}


@contextmanager
def forced(*routes, **thresholds):
    """Take the first of `routes` that can serve an access, and otherwise the usual one. Gives those taken."""
    taken, usual = set(), dispatch.choose

    def choose(options):
        taken.add(route := next((route for route in routes if options.get(route) is not None), None) or usual(options))
        return route

    def forget_plans():
        primitives.plans.clear()
        access._spread.cache_clear()

    forget_plans()
    try:
        with mock.patch.multiple(dispatch, choose=choose, **thresholds):
            yield taken
    finally:
        forget_plans()
