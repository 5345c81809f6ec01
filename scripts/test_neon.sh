#!/usr/bin/env bash
# Runs the kernels' tests on the aarch64 wheel in dist/, under emulation.
# Needs micromamba, and Debian's qemu-user and libstdc++6-arm64-cross.
set -euo pipefail
cd "$(dirname "$0")/.."
home="$PWD/target/aarch64-python"

[[ -d $home ]] || micromamba create --quiet --yes --prefix "$home" --platform linux-aarch64 \
    --channel conda-forge python=3.11
.venv/bin/pip install --quiet --upgrade --no-compile --target "$home/site" --only-binary :all: \
    --python-version 3.11 --platform manylinux2014_aarch64 --platform manylinux_2_27_aarch64 \
    --platform manylinux_2_28_aarch64 --group dev dist/hogscan-*aarch64.whl
PYTHONPATH="$home/site" qemu-aarch64 -L /usr/aarch64-linux-gnu "$home/bin/python3.11" \
    -m pytest -m kernel "$@"
