PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints ops/constraints.txt

# The tests start many processes, each of which would otherwise compile all its imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-brokers lint bench reference constraints

demo: .venv/runtime
	@$(BIN)/prao demo

test: lint
	$(BIN)/pytest --numprocesses 3 --dist loadfile

test-all: test test-brokers
	$(BIN)/pytest -m trial

ON_REAL_WORKERS := tests/e2e/test_fleet.py tests/e2e/test_crashes.py \
	tests/e2e/test_memory_outages.py::test_a_worker_that_holds_no_stores_recalls_and_reflects_through_one_that_does

test-brokers: .venv/dev
	$(BIN)/pytest --broker valkey $(ON_REAL_WORKERS)
	$(BIN)/pytest --broker rabbitmq $(ON_REAL_WORKERS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python ops/bench_loop.py

reference: .venv/dev
	$(BIN)/python ops/write_reference.py

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file ops/constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/runtime: pyproject.toml ops/constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/dev: pyproject.toml ops/constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	@touch $@
