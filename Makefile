PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TOOLS := $(CURDIR)/.tools
# ESLint 10 does not run on Debian 12's Node.js 18.
ESLINT_VERSION := 9.39.5

.PHONY: demo test test-slow test-long test-faults test-soak test-gpu bench check format schemas

demo: $(VENV)/installed
	$(BIN)/perftrail run

test: $(VENV)/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal -m "not slow and not soak and not gpu"

test-slow: MARKS = slow and not long
test-long: MARKS = long
test-slow test-long: $(VENV)/installed-dev
	PATH="$$PATH:$(TOOLS)/apptainer/bin:$(TOOLS)/conda/condabin:$(TOOLS)/minio-server/bin:$(TOOLS)/actionlint/bin" \
		$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder -m "$(MARKS)"

test-faults: $(VENV)/installed-dev
	PERFTRAIL_KILLS=120 $(BIN)/pytest -n 2 tests/end_to_end/test_faults.py

test-soak: $(VENV)/installed-dev
	PERFTRAIL_NO_SKIPS=1 $(BIN)/pytest -s -m soak

test-gpu: $(VENV)/installed-dev
	PERFTRAIL_NO_SKIPS=1 $(BIN)/pytest -m gpu

bench: $(VENV)/installed $(TOOLS)/asv/bin/asv
	$(BIN)/python benchmarks/commits.py
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/planning.py
	$(BIN)/python benchmarks/timing.py
	$(BIN)/python benchmarks/sampler.py --stand-in

check: $(VENV)/installed-dev $(TOOLS)/eslint/installed-$(ESLINT_VERSION)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	PATH="$(abspath $(BIN)):$$PATH" snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint
	$(TOOLS)/eslint/node_modules/.bin/eslint workflow/perftrail/site/assets

format: $(VENV)/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	PATH="$(abspath $(BIN)):$$PATH" snakefmt Snakefile workflow

schemas: $(VENV)/installed-dev
	$(BIN)/python -m perftrail.config.json_schema

$(TOOLS)/asv/bin/asv:
	$(PYTHON) -m venv $(TOOLS)/asv
	$(TOOLS)/asv/bin/pip install --quiet asv==0.6.6

$(TOOLS)/eslint/installed-$(ESLINT_VERSION):
	npm install --loglevel error --no-save --no-audit --no-fund --prefix $(@D) \
		eslint@$(ESLINT_VERSION) @eslint/js@$(ESLINT_VERSION)
	touch $@

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("perftrail needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q workflow/perftrail
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
