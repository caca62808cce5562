# `make chat`, `make web` and `make test` each set up .venv first. Pass flags like this: make chat ARGS="--notes ~/notes"

# The pinned torch has wheels for Python 3.11 to 3.14, and on a Mac only for Apple silicon.
SUITABLE := -c 'import platform, sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14) \
	or (sys.platform, platform.machine()) == ("darwin", "x86_64"))' 2>/dev/null
MAKES_VENVS := -c 'import ensurepip' 2>/dev/null
NEEDS := Surefoot needs Python 3.11 to 3.14, with its venv module, and on a Mac a build for Apple silicon
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python $(SUITABLE) && $$python $(MAKES_VENVS) && echo $$python && break; done)
BIN := .venv/bin
# A .venv that was left half made, or whose Python is unsuitable or gone, is made again.
NEW_VENV := $(shell test -x $(BIN)/pip && $(BIN)/python $(SUITABLE) || echo new-venv)
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --prefer-binary --constraint constraints.txt

.PHONY: chat web test lint install new-venv

chat: .venv/.installed
	@$(BIN)/surefoot chat $(ARGS)

web: .venv/.installed
	@$(BIN)/surefoot web $(ARGS)

# Most tests use one core, so files run side by side on one thread each.
test: .venv/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

install: .venv/.installed-dev

new-venv:
	@test -n "$(PYTHON)" && $(PYTHON) $(SUITABLE) && $(PYTHON) $(MAKES_VENVS) \
		|| { echo "$(NEEDS). Install it, or run: make PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/.installed: pyproject.toml constraints.txt $(NEW_VENV)
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt $(NEW_VENV)
	$(INSTALL) --editable '.[dev]'
	@touch .venv/.installed $@
