PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SHELL_SCRIPTS := bin/sertk .ci/run $(wildcard egs/*/*.sh egs/*/stages/*.sh)

.PHONY: demo test lint setup bench-setup

demo: setup
	egs/iemocap_asm/run.sh --corpus demo --work-dir work/demo
	egs/aishell_sentiment/run.sh --corpus demo --work-dir work/demo

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(PYTEST_OPTIONS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	@if command -v shellcheck >/dev/null; then shellcheck -x $(SHELL_SCRIPTS); \
	else echo "skipping the shell scripts' lint: shellcheck is not installed"; fi

setup: $(INSTALLED)

# Today's peers, hmmlearn and lhotse, are dependencies already.
bench-setup: setup

# A torch that is already in .venv stays, as it may be the user's build for their GPU.
$(INSTALLED): setup.cfg constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sertk needs Python 3.11 or later; try make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	if $(BIN)/pip show -q torch 2>/dev/null; then grep -v '^torch==' constraints.txt; \
	else cat constraints.txt; fi > .venv/constraints.txt
	$(BIN)/pip install -q -c .venv/constraints.txt -e '.[dev]'
	touch $@
