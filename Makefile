# The pinned PyTorch has wheels for these versions of Python, so the first of them here is used.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin

.PHONY: install study test numbers lint bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(or $(PYTHON),false) -c '$(SUPPORTED)' || { \
		echo "This needs Python 3.11 to 3.14. Install one, and name it: make PYTHON=python3.13" >&2; \
		exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev,stanza,udpipe,cluster]"
	touch $@

study: .venv/.installed
	$(BIN)/syntaxlab run raising-control

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

numbers: .venv/.installed-dev
	$(BIN)/pytest -m full

lint: .venv/.installed-dev
	$(BIN)/ruff check src tests benchmarks
	$(BIN)/ruff format --check src tests benchmarks
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

# The peers get environments of their own. treesearch-ud needs Python 3.12 or newer.
TREESEARCH_PYTHON ?= python3.12

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r benchmarks/peers.txt
	touch $@

.venv-treesearch/.installed:
	$(TREESEARCH_PYTHON) -m venv .venv-treesearch
	.venv-treesearch/bin/python -m pip install --quiet treesearch-ud
	touch $@

bench: .venv/.installed-dev .venv-peers/.installed .venv-treesearch/.installed
	@$(BIN)/python -m benchmarks $(ONLY)
