# Every target sets up what it needs. Only Python 3.14 or newer must be there already.
PYTHON ?= python3
VENV ?= .venv
DIR ?= .
BIN := $(VENV)/bin
PEER := oloproof==0.1.0a20
# uv installs in seconds where pip takes a minute.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode

# Without cached bytecode, every command that the tests start takes a second longer.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo ui test lint bench browser pins

demo: $(VENV)/installed
	$(BIN)/oloproof demo $(ARGS)

# Through the environment, so that neither make nor the shell reads anything into the folder's name.
ui: export PROJECT_FOLDER := $(value DIR)
ui: $(VENV)/installed
	$(BIN)/oloproof ui "$$PROJECT_FOLDER" $(ARGS)

test: $(VENV)/developing .peer/installed browser
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: $(VENV)/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/developing .peer/installed browser
	$(BIN)/python -m tests.benchmarks $(ARGS)

browser: $(VENV)/developing
	@$(BIN)/python -m tests.support.install_browser

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --no-header --no-annotate --extra dev --upgrade --python-version 3.14 \
		pyproject.toml --output-file tests/constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint tests/constraints.txt uv

$(VENV)/installed: pyproject.toml tests/constraints.txt | $(BIN)/uv
	$(INSTALL) --python $(VENV) --constraint tests/constraints.txt --editable .
	@touch $@

$(VENV)/developing: pyproject.toml tests/constraints.txt | $(BIN)/uv
	$(INSTALL) --python $(VENV) --constraint tests/constraints.txt --editable ".[dev]"
	@touch $@ $(VENV)/installed

# The published engine, in an environment of its own, for the tests that run beside it.
.peer/installed: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(VENV) .peer
	$(INSTALL) --python .peer "$(PEER)"
	@touch $@
