PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check lock bench

demo: .venv/installed
	$(BIN)/dagflow demo

test: check
	$(BIN)/pytest -q -n auto

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

lock: .venv/installed-dev
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements/base.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements/dev.txt \
		--extra dev -c requirements/base.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "dagflow needs Python 3.11+. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements/base.txt | $(BIN)/pip
	$(BIN)/pip install -q -r requirements/base.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml requirements/dev.txt | $(BIN)/pip
	$(BIN)/pip install -q -r requirements/dev.txt -e .
	@touch $@
