# Every target sets itself up: Python, git and make are enough.
PYTHON ?= python3
UV := .tools/uv/bin/uv
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test real-programs test-real test-unprivileged crash lint bench lock

demo: $(READY)
	$(BIN)/baton demo

test: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

real-programs: $(READY)
	$(BIN)/python tests/real/install.py

test-real: real-programs
	$(BIN)/pytest -q -n auto --dist worksteal -m real $(ARGS)

# A sample of those tests again, as an ordinary user with a home outside /tmp.
test-unprivileged: $(READY)
	$(BIN)/python tests/real/install.py bwrap ssh claude codex
	$(BIN)/python -m tests.real.unprivileged $(ARGS)

crash: $(READY)
	$(BIN)/python -m tests.crash.campaign $(ARGS)

bench: $(READY)
	$(BIN)/python -m bench $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(UV)
	$(UV) pip compile -q --universal --all-extras --group dev --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" pyproject.toml -o requirements.lock

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install -q uv==0.14.0

$(READY): pyproject.toml requirements.lock | $(UV)
	$(UV) venv -q --allow-existing --python $(PYTHON) .venv
	$(UV) pip install -q --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	touch $@
