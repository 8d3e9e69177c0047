PYTHON ?= python3
BIN := .venv/bin
# The versions that the adapters are tested against.
AGENTS := @openai/codex@0.177.4 @anthropic-ai/claude-code@2.1.358 \
	@qwen-code/qwen-code@0.15.10 opencode-ai@1.19.5 @google/gemini-cli@0.72.0
NPM_INSTALL = mkdir -p $(@D) && npm install --prefix $(@D) --no-audit --no-fund --no-package-lock --ignore-scripts
CONDA_INSTALL = command -v micromamba >/dev/null || { echo "This needs $(1): install micromamba, or put it in $(@D)" >&2; exit 1; }; \
	micromamba create --yes --quiet --prefix $(abspath $(@D)/..) --override-channels --channel conda-forge $(1)
NEWEST_PYTHON := 3.15
# More workers than cores, since tests often wait. Small helpings keep one from being left with the slow tests.
QUICK := -q -n 6 --maxschedchunk 2

# Each of pytest's workers would otherwise compile all the source and the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install dev demo docs test test-all test-newest test-outside lint bench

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
	$(call CONDA_INSTALL,gitea)

.tools/compose/bin/docker-compose:
	$(call CONDA_INSTALL,docker-compose)

.tools/newest/bin/python:
	$(call CONDA_INSTALL,python=$(NEWEST_PYTHON))

demo: install
	$(BIN)/helix demo

test: dev
	$(BIN)/pytest $(QUICK)

test-outside: dev .tools/web/installed .tools/agents/installed .tools/gitea/bin/gitea .tools/compose/bin/docker-compose
	$(BIN)/pytest -q -n 3 -m outside

test-all: test test-outside

test-newest: .tools/newest/bin/python
	$< -m venv .tools/newest-venv
	.tools/newest-venv/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	.tools/newest-venv/bin/pytest $(QUICK)

docs: dev
	$(BIN)/python -m tests.docs.reference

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
