SUPPORTED := import sys; sys.exit(sys.version_info < (3, 15))
PYTHON ?= $(shell for python in python3 python3.15; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile
# Many tests start a process, which would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install study serve spacy-models test test-slow numbers lint bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(or $(PYTHON),false) -c '$(SUPPORTED)' || { \
		echo "This needs Python 3.15. Install it, and name it: make PYTHON=python3.15" >&2; \
		exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev,udpipe,cluster]"
	touch $@

study: .venv/.installed
	$(BIN)/syntaxlab run raising-control

serve: .venv/.installed
	$(BIN)/syntaxlab serve

# Two published parsers for the tests, from conda-forge. They skip without them.
spacy-models: .spacy-models/conda-meta/history

.spacy-models/conda-meta/history:
	micromamba create --yes --quiet --no-deps --prefix "$$PWD/.spacy-models" --channel conda-forge \
		spacy-model-hr_core_news_md spacy-model-en_core_web_sm

test: .venv/.installed-dev
	$(PYTEST)

test-slow: .venv/.installed-dev
	$(PYTEST) -m "slow and not full"

numbers: .venv/.installed-dev
	$(BIN)/pytest -m full

lint: .venv/.installed-dev
	$(BIN)/ruff check src tests benchmarks
	$(BIN)/ruff format --check src tests benchmarks
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

# The peers get environments of their own.
.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r benchmarks/peers.txt
	touch $@

.venv-corpus-peers/.installed:
	$(PYTHON) -m venv .venv-corpus-peers
	.venv-corpus-peers/bin/python -m pip install --quiet conllu treesearch-ud
	touch $@

# pyvene needs an older transformers, and takes PyTorch from .venv.
.venv-pyvene/.installed: .venv/.installed
	$(PYTHON) -m venv .venv-pyvene
	ls -d "$$PWD"/.venv/lib/*/site-packages > "$$(ls -d .venv-pyvene/lib/*/site-packages)/shared.pth"
	.venv-pyvene/bin/pip install --quiet --no-warn-conflicts pyvene "transformers<5"
	touch $@

bench: .venv/.installed-dev spacy-models $(foreach peers,peers corpus-peers pyvene,.venv-$(peers)/.installed)
	@RUNS=$(RUNS) $(BIN)/python -m benchmarks $(ONLY)
