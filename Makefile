# Needs Python 3.11 or later and Rust. Everything else goes into .venv and target.

PYTHON ?= python3
BIN := .venv/bin
SAMPLE := out/drawn-sample.png
SOURCES := pyproject.toml Cargo.toml Cargo.lock $(shell find rust -type f)
# Through the environment, so that the shell never reads a file name as a command.
override IMAGE := $(or $(value IMAGE),$(SAMPLE))
export IMAGE

.PHONY: demo test lint test-wide test-neon wheels clean

demo: .venv/hogscan $(SAMPLE)
	$(BIN)/hogscan detect --draw out/demo --overwrite -- "$$IMAGE"
	@echo "The picture with its boxes is in out/demo/."

test: .venv/hogscan .venv/tools
	cargo test --locked -p hogscan-core
	$(BIN)/pytest

lint: .venv/hogscan .venv/tools
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --locked --all-targets -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

test-wide: .venv/hogscan .venv/tools
	scripts/test_wide.sh

test-neon: wheels
	scripts/test_neon.sh

wheels: .venv/packaging
	scripts/build_wheels.sh

clean:
	rm -rf .venv target dist out python/hogscan/_core.abi3.so

$(SAMPLE): scripts/draw_sample.py | .venv/hogscan
	$(BIN)/python $< $@

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade "pip>=25.1"
	touch $@

.venv/hogscan: .venv/created $(SOURCES)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/tools: .venv/created pyproject.toml
	$(BIN)/pip install --quiet --group dev
	touch $@

.venv/packaging: .venv/created pyproject.toml
	$(BIN)/pip install --quiet --group packaging
	touch $@
