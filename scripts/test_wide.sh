#!/usr/bin/env bash
# Runs the kernels' tests with AVX-512's sixteen lanes, on whatever processor this is.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

.venv/bin/maturin build --release --locked --features wide-lanes --out "$scratch"
.venv/bin/pip install --quiet --no-deps --target "$scratch/site" "$scratch"/*.whl
PYTHONPATH="$scratch/site" .venv/bin/pytest -m kernel
