# This has been checked with actionlint, but has never run. `.ci/run` is what has.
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
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
          cache-dependency-glob: constraints.txt
      - name: Install as a user would, and run the demo
        run: |
          uv pip install .
          python examples/demo.py
      - name: Install the tools and the extras
        run: uv pip install --constraint constraints.txt --editable '.[dev,heic,postgres,s3]'
      - name: Lint
        if: runner.os == 'Linux'
        run: ruff check . && ruff format --check . && mypy && lint-imports
      # With CI set, a test would fail where a server such as Dovecot is missing. Here it skips, and says why.
      - name: Test
        run: |
          unset CI
          python -m pytest --numprocesses auto --dist loadfile
