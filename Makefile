# Each target does its own set-up, in .venv.
PYTHON ?= $(shell for python in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
VENV ?= .venv
# Many tests wait for a server, so one more than there are cores keeps them busy.
JOBS ?= $(shell $(BIN)/python -c 'import os; print(min(os.cpu_count() + 1, 8))')
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test lint docs dev

demo: $(VENV)/.product
	$(BIN)/python examples/demo.py

test: dev
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: dev
	$(BIN)/python docs/reference/generate.py

dev: $(VENV)/.development

$(VENV)/.development: $(BIN)/python pyproject.toml constraints.txt
	$(INSTALL) '.[dev,heic,postgres,s3]'
	@touch $@ $(VENV)/.product

$(VENV)/.product: $(BIN)/python pyproject.toml constraints.txt
	$(INSTALL) .
	@touch $@

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "pkb needs Python 3.11 or newer. Install it, or run: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv $(VENV)
