"""The test suites that SciPy, scikit-learn and array-api-extra install, run on mlxidx."""
