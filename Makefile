PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4

.PHONY: demo test test-fused test-arm gpu check format docs bench clean

demo: $(VENV)/.base
	$(BIN)/nearkin demo

test: $(VENV)/.dev
	$(PYTEST) --ignore tests/fused
	$(MAKE) test-fused

# Triton reads this as it is imported, so these tests need a process of their own.
test-fused: $(VENV)/.dev
	TRITON_INTERPRET=1 $(PYTEST) tests/fused

gpu: $(VENV)/.dev $(VENV)/.gpu
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('PyTorch finds no NVIDIA GPU.')"
	$(BIN)/pytest tests/fused tests/search/test_tensors.py
	$(BIN)/python -m benchmarks.gpu

# The files that are left out start other programs, or need PyTorch.
test-arm:
	tests/on_arm.sh $(VENV)/arm $(or $(ONLY),tests/search) \
		--ignore tests/search/test_processes.py --ignore tests/search/test_tensors.py \
		--ignore tests/search/test_fused_compiles.py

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

$(VENV)/.axe: | $(BIN)/python
	npm install --silent --no-save --prefix $(VENV) axe-core@4
	@touch $@

# One stamp for each extra: `.venv/.dev` stands for `pip install ".[dev]"`.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	@echo "Installing nearkin[$*] into $(VENV) (about a minute, once)"
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
