name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # macos-15 is Apple silicon. Python 3.11 exports buffers in another way than its successors.
        os: [ubuntu-24.04, macos-15]
        python: ["3.11", "3.13"]
    env:
      ARRAY_API_TESTS_DIR: ${{ github.workspace }}/array-api-tests
    defaults:
      run:
        working-directory: mlxidx
    steps:
      - uses: actions/checkout@v4
        with:
          path: mlxidx
          persist-credentials: false

      # The two commits are those of conformance/checkout.py, which refuses any other.
      - name: Check out array-api-tests
        uses: actions/checkout@v4
        with:
          repository: data-apis/array-api-tests
          ref: 55fcc60179efa2680ddd6cd926ddf17b83530e2b
          path: array-api-tests
          persist-credentials: false
      - name: Check out the standard
        uses: actions/checkout@v4
        with:
          repository: data-apis/array-api
          ref: 5f847a3858875c682ae901aa22b0413bf24be9da
          path: array-api-tests/array-api
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}

      - name: Install the compilers that check the kernels without a GPU
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes g++ clang-19

      # First, because it is the quickest to tell whether the kernels compile and are right on a real Mac.
      - run: make demo
        if: runner.os == 'macOS'
      - run: make lint
      - run: make docs
      - run: make test
      - run: make conformance
      # The list of failures assumes a long double that is wider than float64.
      - run: make numpy-tests
        if: runner.os == 'Linux'
      - name: Run a part of SciPy's, scikit-learn's and array-api-extra's suites
        if: matrix.python != '3.11'
        run: make consumers ARGS=--quick
