PYTHON ?= python3
BIN := .venv/bin
# Some of the benchmark's peers have no build for a newer Python.
PEERS_PYTHON ?= python3.13
PEERS ?= .venv/peers

.PHONY: run test lint docs bench

run: .venv/installed
	$(BIN)/kume serve $(ARGS)

test: .venv/installed-test
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These two variables would hold OpenBLAS to older instructions than the processor has.
docs: .venv/installed
	$(BIN)/python -m kume.algorithms.specs.reference > docs/reference.md

bench: .venv/installed-bench $(PEERS)/installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks --peers $(PEERS) $(ARGS)

$(PEERS)/bin/python:
	$(PEERS_PYTHON) -m venv $(PEERS) || { echo "The peers need Python 3.13. Name one, as in: make bench PEERS_PYTHON=/usr/bin/python3.13"; exit 1; }

$(PEERS)/installed: benchmarks/peers/requirements.txt | $(PEERS)/bin/python
	$(PEERS)/bin/python -m pip install --quiet --requirement $<
	touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("kume needs Python 3.15 or later, and $(PYTHON) is " + sys.version.split()[0] + ". Name another, as in: make run PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@ .venv/installed
