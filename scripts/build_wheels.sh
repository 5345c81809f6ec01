#!/usr/bin/env bash
# Builds an sdist, and from Linux portable wheels for x86-64 and aarch64, into dist/.
# Zig links against an old C library, which is what makes the wheels manylinux.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.venv/bin:$PATH"
targets=(x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu)

has_targets() {
    for target in "${targets[@]}"; do
        [[ -d $(rustc --print target-libdir --target "$target") ]] || return 1
    done
}

if ! has_targets; then
    if command -v micromamba >/dev/null; then
        compiler="$PWD/target/conda-rust"
        [[ -d $compiler ]] || micromamba create --quiet --yes --prefix "$compiler" \
            --channel conda-forge rust=1.94 "${targets[@]/#/rust-std-}"
        export PATH="$compiler/bin:$PATH"
    else
        rustup target add "${targets[@]}"
    fi
fi

rm -f dist/hogscan-*
maturin sdist --out dist
for target in "${targets[@]}"; do
    maturin build --release --locked --zig --compatibility manylinux2014 --target "$target" --out dist
done
if find dist -name "hogscan-*" -size +10000000c | grep .; then
    echo "These are over the limit of 10 MB." >&2
    exit 1
fi
