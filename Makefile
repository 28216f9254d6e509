PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint model pins

demo: .venv/demo
	$(BIN)/triage-replay examples/issues.jsonl

test: .venv/dev
	$(BIN)/pytest --numprocesses auto $(PYTEST_FLAGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

model: .venv/dev
	$(BIN)/python -m classifier.training.screen
	$(BIN)/python -m classifier.training.complaint
	$(BIN)/triage train --shipped --output classifier/data/model.json

COMPILE := $(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11
AS_IN_DEV := $(COMPILE) --constraints requirements/dev.txt
SIGNING := $(addprefix --no-emit-package ,cryptography pycparser)

pins: .venv/dev
	$(COMPILE) pyproject.toml --all-extras --group dev --output-file requirements/dev.txt
	$(AS_IN_DEV) pyproject.toml --output-file requirements/core.txt
	$(AS_IN_DEV) pyproject.toml --extra server --output-file requirements/server.txt
	$(AS_IN_DEV) --group action $(SIGNING) --output-file requirements/action.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo: requirements/core.txt
.venv/dev: requirements/dev.txt
.venv/demo .venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --requirement $(filter requirements/%,$^) --editable .
	touch $@
