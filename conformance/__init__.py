"""Commands that run other projects' test suites against mlxidx."""
