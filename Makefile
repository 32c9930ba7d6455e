PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test install

demo: .venv/.has-local
	$(BIN)/sotopia-env demo

test: .venv/.has-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

install: .venv/.has-all

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.has-local: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[local]'
	touch $@

.venv/.has-all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[local,train,vision,ray,shap,dev]'
	touch $@ .venv/.has-local
