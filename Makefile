PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-arm check format docs bench clean

demo: $(VENV)/.base
	$(BIN)/nearkin demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

# The two files that are left out start other programs, or need PyTorch.
test-arm:
	tests/on_arm.sh $(VENV)/arm $(or $(ONLY),tests/search) \
		--ignore tests/search/test_processes.py --ignore tests/search/test_tensors.py

check: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: $(VENV)/.docs
	$(BIN)/mkdocs build

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf $(VENV) site .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	@echo "Installing nearkin into $(VENV) (about a minute, once)"
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# One stamp for each extra: `.venv/.dev` stands for `pip install ".[dev]"`.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	@echo "Installing nearkin[$*] into $(VENV) (about a minute, once)"
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
