PYTHON ?= python3
BIN := .venv/bin
# The versions that the adapters are tested against.
AGENTS := @openai/codex@0.177.4 @anthropic-ai/claude-code@2.1.358 \
	@qwen-code/qwen-code@0.15.10 opencode-ai@1.19.5 @google/gemini-cli@0.72.0
NPM_INSTALL = mkdir -p $(@D) && npm install --prefix $(@D) --no-audit --no-fund --no-package-lock --ignore-scripts

.PHONY: install dev demo test test-all test-outside lint bench

install: .venv/installed
dev: .venv/installed-dev

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

.tools/agents/installed: Makefile
	$(NPM_INSTALL) $(AGENTS)
	touch $@

.tools/web/installed: Makefile
	$(NPM_INSTALL) axe-core@4.14.1
	touch $@

.tools/gitea/bin/gitea:
	@command -v micromamba >/dev/null || { echo "These tests need Gitea: install micromamba, or put gitea in $(@D)" >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/gitea --override-channels --channel conda-forge gitea

demo: install
	$(BIN)/helix demo

test: dev
	$(BIN)/pytest -q -n 4

test-outside: dev .tools/web/installed .tools/agents/installed .tools/gitea/bin/gitea
	$(BIN)/pytest -q -n 3 -m outside

test-all: test test-outside

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.tools/backlog/installed:
	$(NPM_INSTALL) backlog.md@1.52.0
	touch $@

bench: dev .tools/backlog/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	$(BIN)/python -m benchmarks
