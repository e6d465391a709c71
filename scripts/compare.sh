#!/bin/bash
# Usage: scripts/compare.sh [--coverage | --edits [--count N] [--seed N]] [PROJECT...]
# Builds real projects from Debian's source packages with xtask and with plain CMake, and compares their tests' verdicts.
# xtask's verdicts must also be the same when it saves and restores the build with `--reuse`.
# With --edits, it does that after each of many random edits, with `--reuse` on a fresh checkout.
# With --coverage, it compares the counts of each line with those of lcov and llvm-cov.
# It takes Debian 12, and fails on any difference.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

install_basics
install_packages dpkg-dev gfortran openmpi-bin libopenmpi-dev libgtest-dev zlib1g-dev pkgconf \
    swig python3-dev python3-numpy g++-aarch64-linux-gnu qemu-user-static
install_new_tools
cargo build --locked
export PYTHONDONTWRITEBYTECODE=1 PATH=$repository/target/debug:$PATH
if [ "${1:-}" = --coverage ]; then
    install_packages lcov clang-19 libclang-rt-19-dev llvm-19
    exec python3 scripts/compare/line_counts.py --archives "$tools/project-archives"
elif [ "${1:-}" = --edits ]; then
    exec python3 scripts/compare/edits.py --archives "$tools/project-archives" "${@:2}"
fi
exec python3 scripts/compare/compare.py --archives "$tools/project-archives" --new-tools "$tools/new-tools/bin" "$@"
