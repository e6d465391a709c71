#!/bin/bash
# Usage: scripts/compare.sh [PROJECT...]
# Builds real projects from Debian's source packages with xtask and with plain CMake, and compares their tests' verdicts.
# It takes Debian 12, and fails on any difference.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

install_basics
install_packages dpkg-dev gfortran openmpi-bin libopenmpi-dev libgtest-dev zlib1g-dev pkgconf
install_new_tools
cargo build --locked
export PYTHONDONTWRITEBYTECODE=1 PATH=$repository/target/debug:$PATH
exec python3 scripts/compare/compare.py --archives "$tools/project-archives" --new-tools "$tools/new-tools/bin" "$@"
