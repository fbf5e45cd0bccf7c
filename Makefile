PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin

# forge reads the hosts' folders, such as ~/.claude, so whatever runs it gets an empty environment and a HOME that is thrown away.
ISOLATED = home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && env -i PATH="$(BIN):$$PATH" HOME="$$home" LANG=C.UTF-8
PIP = $(BIN)/python -m pip --quiet

.PHONY: demo test stress e2e lint bench table docs wheel ripgrep

# The walkthrough's commands, on made-up sessions.
demo: .venv/base
	@$(ISOLATED) sh -c "sed -n 's/^[$$] //p' docs/walkthrough.md | sed G | forge-cli demo"

test: .venv/dev ripgrep
	$(ISOLATED) pytest -q -n auto $(ARGS)

# Drives the real hosts against a scripted model. Needs Linux, `ip`, `unshare`, git and npm.
# Where Node.js is older than 22.19, micromamba must be there to get a newer one.
e2e: .venv/dev .venv/hosts/installed
	$(ISOLATED) scripts/loopback-only pytest -q tests/e2e $(ARGS)

.venv/hosts/installed: tests/e2e/hosts.txt | .venv/base
	printf '%s\n' v22.19 "$$(node -v)" | sort -CV || micromamba create -qy -p $(CURDIR)/.venv/hosts/node -c conda-forge nodejs
	npm install --prefix .venv/hosts --no-audit --no-fund $$(sed -n 's/^npm //p' $<)
	$(PYTHON) -m venv .venv/hosts/dsh
	.venv/hosts/dsh/bin/python -m pip --quiet install $$(sed -n 's/^pip //p' $<)
	@touch $@

# The long form of tests/stress. ARGS="--seed N" tries other moments and other damage.
stress: .venv/dev ripgrep
	$(ISOLATED) pytest -q -n auto --stress tests/stress $(ARGS)

lint: .venv/dev
	$(ISOLATED) ruff check .
	$(ISOLATED) ruff format --check .
	$(ISOLATED) mypy
	$(ISOLATED) lint-imports
	$(ISOLATED) python scripts/hosts-named

# The commands' arguments, from the declared operations.
table: .venv/base
	$(ISOLATED) python -m forge.cli.operations

# The reference, from the same declarations, and the output that the manual shows, from the demo.
docs: table .venv/dev
	$(ISOLATED) python scripts/reference.py > .venv/reference.md
	mv .venv/reference.md docs/reference.md
	$(ISOLATED) python -m tests.support.manual

# CORPUS is a folder or an archive holding .claude and .codex; without it, one is generated.
bench: .venv/bench .venv/bin/ccusage .venv/trees/fetched wheel ripgrep
	$(PYTHON) -m venv --clear .venv/installed
	.venv/installed/bin/python -m pip --quiet install -c constraints.txt "$$(echo dist/*.whl)[team]"
	$(ISOLATED) scripts/loopback-only --if-possible python -m bench .venv/installed/bin/forge-cli $(CORPUS) $(ARGS)

# The peer of `usage`.
.venv/bin/ccusage: | .venv/base
	npm install --prefix .venv/ccusage --no-audit --no-fund ccusage@20.0.24
	ln -sf ../ccusage/node_modules/.bin/ccusage $@

# The source trees that the questions for `locate` are about.
.venv/trees/fetched: $(wildcard bench/questions/*.toml) | .venv/base
	trees=$$(sed -n 's/^requirement = "\(.*\)"/\1/p' $^) && \
	$(PIP) download --no-deps --no-binary "$$(echo $$trees | sed 's/==[^ ]* */,/g')" -d .venv/trees $$trees
	@touch $@

ripgrep: | .venv/base
	@scripts/get-ripgrep .venv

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
