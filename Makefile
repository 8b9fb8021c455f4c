VENV ?= .venv
BIN := $(VENV)/bin
# Version 2 of the MCP SDK has no websocket client, so the tests keep version 1 apart.
SDK1 := .venv-sdk1
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$name && break; done)
# The code runs from this folder, so only its dependencies are installed.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python \
	--requirements pyproject.toml --constraints constraints.txt
# uv compiles nothing, so with this set each start would compile every library again.
unexport PYTHONDONTWRITEBYTECODE
CONFORMANCE_VERSION := 0.2.0-alpha.12
CONFORMANCE := .tools/conformance-$(CONFORMANCE_VERSION)/node_modules/.bin/conformance

.PHONY: run setup test lint bench faults conformance installs integration constraints

run: $(VENV)/.has-site $(if $(MCP_SEARCH_MODEL),$(VENV)/.has-semantic)
	@$(BIN)/python manage.py mcp_quickstart

setup: $(VENV)/.has-everything $(SDK1)/.has-sdk

test: setup
	$(BIN)/python -m pytest -n auto --dist loadfile $(if $(ALL),,-m "not slow") $(ARGS)

lint: $(VENV)/.has-everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

bench: $(VENV)/.has-everything
	$(BIN)/python -m benchmarks $(ARGS)

faults: $(VENV)/.has-everything
	$(BIN)/python -m benchmarks.faults $(ARGS)

# The official suite, which needs Node 22. Only the required scenarios decide the outcome.
conformance: $(VENV)/.has-everything $(CONFORMANCE)
	$(BIN)/python -m tests.conformance $(CONFORMANCE)

# Installs a wheel and a git URL into fresh sites, and serves them under each server.
installs: $(VENV)/.has-everything
	$(BIN)/python -m pytest tests/embedding/installs.py $(ARGS)

# Tests against real programs, which are too slow for `make test`.
integration: $(VENV)/.has-everything
	$(BIN)/python -m pytest $(filter-out %/__init__.py,$(wildcard tests/integration/*.py)) $(ARGS)

# Pins what is new in pyproject.toml. With ARGS=--upgrade it moves every pin too.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal \
		--python-version 3.11 --no-header --no-annotate --output-file constraints.txt $(ARGS)

$(BIN)/uv:
	$(if $(PYTHON),,$(error Python 3.11 or newer was not found. Name one: make PYTHON=/path/to/python))
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

$(VENV)/.has-site: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --extra site
	@touch $@

$(VENV)/.has-semantic: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --extra semantic
	@touch $@

$(VENV)/.has-everything: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --all-extras --group dev
	@touch $@ $(VENV)/.has-site $(VENV)/.has-semantic

$(SDK1)/.has-sdk: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(SDK1)
	$(BIN)/uv pip install --quiet --python $(SDK1)/bin/python 'mcp[ws]==1.30.*'
	@touch $@

$(CONFORMANCE):
	npm install --silent --no-audit --no-fund --no-package-lock --no-save --ignore-scripts \
		--prefix .tools/conformance-$(CONFORMANCE_VERSION) \
		@modelcontextprotocol/conformance@$(CONFORMANCE_VERSION)
