"""The programs. Each has one text for all libraries, and uses default modes."""

from benchmarks.programs.suite import graphs, inference, numerics, tables, training
from benchmarks.programs.suite.program import Program

PROGRAMS = {
    name: value
    for module in (training, inference, tables, graphs, numerics)
    for name, value in vars(module).items()
    if isinstance(value, Program)
}
