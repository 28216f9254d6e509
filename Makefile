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
	$(BIN)/triage train --shipped --output classifier/data/model.json

COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --no-header --no-annotate --universal \
	--python-version 3.11

pins: .venv/dev
	$(COMPILE) --all-extras --group dev --output-file requirements/dev.txt
	$(COMPILE) --constraints requirements/dev.txt --output-file requirements/action.txt
	$(COMPILE) --constraints requirements/dev.txt --extra server --output-file requirements/server.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo: requirements/action.txt
.venv/dev: requirements/dev.txt
.venv/demo .venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --requirement $(filter requirements/%,$^) --editable .
	touch $@
