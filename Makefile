# Each target first sets up what it needs, in a virtual environment of its own.
PYTHON ?= python3
# MLX's back end on Linux: cpu, cuda12 or cuda13. On macOS each of them gives Metal.
BACKEND ?= cpu
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs conformance consumers numpy-tests benchmark programs ordering

demo: $(VENV)/.has-$(BACKEND)
	$(BIN)/python -m mlxidx

test: $(VENV)/.has-test $(VENV)/.has-ecosystem
	$(BIN)/python -m pytest -q -rs -n auto --maxprocesses 4 $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual and the reference. A warning fails the build.
docs: $(VENV)/.has-docs
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	@echo "Open build/site/docs/index.html"

conformance: $(VENV)/.has-test
	$(BIN)/python -m conformance.standard $(ARGS)

# The pinned SciPy and scikit-learn need Python 3.12.
consumers: $(VENV)/.has-test $(VENV)/.has-consumers
	$(BIN)/python -m conformance.consumers $(ARGS)

# In another environment, because it pins NumPy.
numpy-tests:
	$(MAKE) VENV=$(VENV)-numpy $(VENV)-numpy/.has-numpy-tests
	$(VENV)-numpy/bin/python -m conformance.numpy_tests $(ARGS)

benchmark: $(VENV)/.has-benchmark
	$(BIN)/python -m benchmarks.indexing $(ARGS)

programs: $(VENV)/.has-benchmark
	$(BIN)/python -m benchmarks.programs $(ARGS)

ordering: $(VENV)/.has-benchmark
	$(BIN)/python -m benchmarks.ordering $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("mlxidx needs Python 3.11 or later, and $(PYTHON) is " + sys.version.split()[0] + ". Name a newer one, as in: make $(MAKECMDGOALS) PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$(BACKEND),$*]"
	touch $@
