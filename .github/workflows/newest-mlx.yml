# Shows what the next MLX changes, before the pin in pyproject.toml is moved.
name: Newest MLX

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}

      - name: Install the compilers that check the kernels without a GPU
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes g++ clang-19

      # pip warns that the second command breaks mlxidx's pin, and installs the newest MLX all the same.
      - name: Install mlxidx, then the newest MLX over its pin
        id: install
        run: |
          python -m pip install --editable ".[cpu,test,ecosystem]"
          python -m pip install --upgrade "mlx[cpu]"
          python -c "import mlx.core as mx; print('MLX', mx.__version__)" | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Assumptions about MLX (a failure means that mlxidx must change)
        run: python -m pytest -q -rs tests/mlx --ignore tests/mlx/test_faults.py

      - name: Faults of MLX (a failure names a workaround that can go)
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: python -m pytest -q -rs tests/mlx/test_faults.py

      - name: The other tests
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: python -m pytest -q -rs -n auto --maxprocesses 4 --ignore tests/mlx
