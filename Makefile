PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint docs

run: .venv/installed
	$(BIN)/python -m swim.cli fit --config recipes/grpo.yaml

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python -m zensical build --clean --strict

# Python 3.14 or later. In this folder pyenv insists on .python-version; outside it, the default one serves.
$(BIN)/python:
	$(PYTHON) -m venv .venv || (cd / && $(PYTHON) -m venv "$(CURDIR)/.venv")

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
