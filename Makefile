PYTHON ?= python3
BIN := .venv/bin

.PHONY: install study test lint bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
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
