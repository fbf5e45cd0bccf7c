PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin

# forge reads ~/.claude and its kin, so whatever runs it gets an empty environment and a HOME that is thrown away.
ISOLATED = home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && env -i PATH="$(BIN):$$PATH" HOME="$$home" LANG=C.UTF-8
PIP = $(BIN)/python -m pip --quiet

.PHONY: demo test lint bench wheel

demo: .venv/base
	@$(ISOLATED) python examples/demo.py

test: .venv/dev
	$(ISOLATED) pytest -q -n auto $(ARGS)

lint: .venv/dev
	$(ISOLATED) ruff check .
	$(ISOLATED) ruff format --check .
	$(ISOLATED) mypy
	$(ISOLATED) lint-imports

# CORPUS is a folder or an archive holding .claude and .codex; without it, one is generated.
bench: .venv/bench wheel
	$(PYTHON) -m venv --clear .venv/installed
	.venv/installed/bin/python -m pip --quiet install -c constraints.txt dist/*.whl
	$(ISOLATED) bench/offline python -m bench .venv/installed/bin/forge-cli $(CORPUS) $(ARGS)

wheel: .venv/dev
	rm -rf dist
	$(BIN)/python -m build --wheel

.venv/base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) install -c constraints.txt -e .
	@touch $@

.venv/dev .venv/bench: .venv/%: .venv/base
	$(PIP) install -c constraints.txt -e '.[$*]'
	@touch $@
