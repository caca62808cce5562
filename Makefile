# `make chat` and `make test` each set up .venv first. Pass flags like this: make chat ARGS="--notes ~/notes"

# The first Python that is new enough. The python3 that comes with macOS is not.
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python3.14; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --prefer-binary --constraint constraints.txt

.PHONY: chat test lint install

chat: .venv/.installed
	@$(BIN)/surefoot chat $(ARGS)

# Most tests use one core, so files run side by side on one thread each.
test: .venv/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

install: .venv/.installed-dev

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Surefoot needs Python 3.11 or newer. Install it, or run: make PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch .venv/.installed $@
