# Needs Python 3.11 or later, and make. The first target to run builds .venv from uv.lock.
PYTHON ?= python3
BIN := .venv/bin
UV := .tools/bin/uv
SYNC := $(UV) sync --locked --quiet --compile-bytecode --python .tools/bin/python
HOSTS := tests/integrations/node_modules/.installed
JS := client-js/build/.built
WITH_NODE = $(if $(shell command -v npm),$(1))
WIRE_TYPES := DJANGO_SETTINGS_MODULE=tests.support.settings $(BIN)/python manage.py spectacular --format openapi-json \
	| node client-js/scripts/wire.js
# One more than a small machine has cores, since the tests that talk to a server spend much of their time waiting.
PARALLEL ?= --numprocesses=3 --dist=loadfile
# The tests start hundreds of processes, each of which would otherwise compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-slow test-postgresql test-integrations mutants bench lint
.PHONY: setup setup-integrations setup-benchmarks setup-js test-js lint-js wire-types

demo: setup
	@$(BIN)/agentpause demo $(if $(PORT),--port $(PORT))

test: setup
	$(BIN)/pytest $(PARALLEL) -m "not slow" $(ARGS)

test-all: test test-slow test-postgresql test-integrations

test-slow: setup $(call WITH_NODE,$(JS))
	$(BIN)/pytest $(PARALLEL) -m slow $(ARGS)

test-postgresql: setup
	$(BIN)/python -m tests.support.postgresql $(PARALLEL) $(ARGS)

test-integrations: setup-integrations $(call WITH_NODE,$(HOSTS) $(JS))
	$(BIN)/pytest $(PARALLEL) tests/integrations $(ARGS)

test-js: setup $(JS)
	$(BIN)/pytest $(PARALLEL) tests/integrations/typescript $(ARGS)

mutants: setup
	@$(BIN)/python -m tests.faults.mutants $(ARGS)

bench: setup-benchmarks
	@$(BIN)/python -m benchmarks $(ARGS)

lint: setup-integrations setup-benchmarks $(call WITH_NODE,lint-js)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	DJANGO_SETTINGS_MODULE=tests.support.settings $(BIN)/python manage.py makemigrations --check --dry-run

# Building it checks its types.
lint-js: setup $(JS)
	npm run --prefix client-js --silent lint
	$(WIRE_TYPES) | diff client-js/src/wire.ts - || { echo "Run: make wire-types"; exit 1; }

wire-types: setup client-js/node_modules/.installed
	$(WIRE_TYPES) > client-js/wire.new && mv client-js/wire.new client-js/src/wire.ts

setup: .venv/.installed

.venv/.installed: uv.lock pyproject.toml client/pyproject.toml | $(UV)
	$(SYNC)
	@touch $@

# --inexact, so that one group does not remove the other.
setup-integrations: .venv/.integrations

.venv/.integrations: .venv/.installed
	$(SYNC) --inexact --group integrations
	@touch $@

# Codex and Gemini CLI, which need Node 20 or later.
$(HOSTS): tests/integrations/package.json
	npm install --prefix tests/integrations --silent --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@

setup-js: $(JS)

$(JS): client-js/node_modules/.installed $(wildcard client-js/src/*.ts client-js/src/*/*.ts client-js/test/*.ts)
	npm run --prefix client-js --silent build
	@touch $@

client-js/node_modules/.installed: client-js/package-lock.json
	npm ci --prefix client-js --loglevel=error --ignore-scripts --no-audit --no-fund
	@touch $@

setup-benchmarks: .venv/.benchmarks

.venv/.benchmarks: .venv/.installed
	$(SYNC) --inexact --group benchmarks
	@touch $@

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "agentpause needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	@echo "Setting up .venv. This takes a minute, the first time only."
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check 'uv>=0.13,<0.14'
