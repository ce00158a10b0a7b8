PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-slow test-runners test-model install pins carrier

demo: install
	$(BIN)/fcao demo

test: lint
	$(BIN)/pytest -q -n auto

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-slow: .venv/developing
	$(BIN)/pytest -q -m slow

# The inventory tests, on the newest and the previous major version of each runner. Needs micromamba.
test-runners: .venv/developing
	$(BIN)/pytest -q -m runner_matrix tests/checks/inventory

# A real language model. PyTorch gets an environment of its own.
test-model: .venv/model/installed
	.venv/model/bin/pytest -q -rP tests/real/test_small_model.py

.venv/model/installed: pyproject.toml constraints.txt tests/real/small-model-requirements.txt
	$(PYTHON) -m venv .venv/model
	.venv/model/bin/pip install --quiet --constraint constraints.txt --editable . \
		--requirement tests/real/small-model-requirements.txt
	touch $@

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/developing: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pins the newest versions that install together.
pins:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

# Tries a release of OpenHarness in an environment of its own, and pins it if all passes.
carrier: install
	$(BIN)/python -m benchmarks.carrier_upgrade "$(VERSION)" "$(COMMIT)"
