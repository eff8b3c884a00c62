# onnxruntime has no build for a later Python yet.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
K2_PYTHON ?= python3.11
BIN := .venv/bin
INSTALLED := .venv/installed
# The tests start hundreds of commands, which should not each compile the package again.
PYTEST = env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest $(PYTEST_OPTIONS)
SHELL_SCRIPTS := bin/sertk .ci/run $(wildcard tests/*/*.sh egs/*/*.sh egs/*/stages/*.sh egs/*/local/*.sh)

# The CPU's answers repeat exactly, and the tests hold them to that, so any GPU is hidden.
SUITE = CUDA_VISIBLE_DEVICES= OMP_NUM_THREADS=1 $(PYTEST) -n auto --maxprocesses 4 --dist loadfile \
  --no-loadscope-reorder --ignore tests/k2 --ignore tests/browser \
  --ignore tests/cluster --ignore tests/install
# An older torch may be gigabytes of CUDA. To try one: make test-lowest TORCH=torch==2.9.0
TORCH ?= $(shell grep '^torch==' constraints.txt)
LOWEST_TESTS ?= tests/test_models.py tests/audio/test_decode.py tests/predict/test_predict.py \
  tests/kaldi/test_cuts.py tests/scoring/test_comparison.py

.PHONY: demo test test-outside test-browser test-cluster test-gpu test-k2 test-install test-lowest
.PHONY: lint setup setup-k2 bench-setup

demo: setup
	egs/iemocap_asm/run.sh --corpus demo --work-dir work/demo
	egs/aishell_sentiment/run.sh --corpus demo --work-dir work/demo

test: lint
	$(SUITE)

# Only those of its tests that use an outside program or a real corpus.
test-outside: setup
	$(SUITE) -m outside

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	@if command -v shellcheck >/dev/null; then shellcheck -x $(SHELL_SCRIPTS); \
	else echo "skipping the shell scripts' lint: shellcheck is not installed"; fi

setup: $(INSTALLED)

# openSMILE's licence bars commercial use, so it is no dependency. The other peers are.
bench-setup: setup
	$(BIN)/pip install -q -c .venv/constraints.txt opensmile faster-whisper

# A torch that is already in .venv stays, as it may be the user's build for their GPU.
$(INSTALLED): setup.cfg constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "sertk needs Python 3.14; try make PYTHON=python3.14")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	if $(BIN)/pip show -q torch 2>/dev/null; then grep -v '^torch==' constraints.txt; \
	else cat constraints.txt; fi > .venv/constraints.txt
	$(BIN)/pip install -q -c .venv/constraints.txt -e '.[dev]'
	touch $@

test-browser: setup
	$(PYTEST) tests/browser

test-cluster: setup
	tests/cluster/with_slurm.sh $(PYTEST) tests/cluster

test-gpu: setup
	@$(BIN)/python -c 'import sys, torch; sys.exit(not torch.cuda.is_available() and "torch sees no GPU here; make test runs the same checks on the CPU")'
	$(PYTEST) tests/gpu

test-install: setup
	$(PYTEST) tests/install

# Each dependency at its lower bound in setup.cfg.
test-lowest:
	test -x .venv-lowest/bin/pip || $(PYTHON) -m venv .venv-lowest
	sed -n '/^ *torch>=/d; s/^ *\([A-Za-z0-9_-]*\)>=\([0-9.]*\).*/\1==\2/p' setup.cfg > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install -q --no-compile -r .venv-lowest/pins.txt $(TORCH) hypothesis pytest
	env -u PYTHONDONTWRITEBYTECODE CUDA_VISIBLE_DEVICES= OMP_NUM_THREADS=1 \
	  .venv-lowest/bin/pytest $(PYTEST_OPTIONS) $(LOWEST_TESTS)

setup-k2: .venv-k2/installed

test-k2: setup-k2
	.venv-k2/bin/pytest tests/k2 $(PYTEST_OPTIONS)

# The wheel's tag, py3.11, reads to pip as py3 and 11, hence the odd options.
.venv-k2/installed: tests/k2/requirements.txt
	@$(K2_PYTHON) -c 'import sys; sys.exit((sys.version_info[:2], sys.platform) != ((3, 11), "linux") and "this k2 needs Linux and Python 3.11; with your own k2, run pytest tests/k2")'
	$(K2_PYTHON) -m venv .venv-k2
	.venv-k2/bin/pip download -q --no-deps --only-binary=:all: --implementation 1 \
	  --python-version 1 --ignore-requires-python -d .venv-k2 k2==1.23.4
	.venv-k2/bin/pip install -q .venv-k2/k2-*.whl -r $<
	touch $@
