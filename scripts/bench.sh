#!/bin/bash
# Usage: scripts/bench.sh [--repeats N] [CASE...]
# Installs the peers, runs the same work under each, and prints the table of docs/performance.md. It takes Debian 12.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

install_basics
install_packages ccache dpkg-dev clang-tidy-19
install_new_tools
python_environment peers 'conan>=2,<3' colcon-common-extensions

archives=$tools/bench-archives
mkdir -p "$archives"
[ -e "$archives/kokkos" ] || scripts/fetch/kokkos.sh 4.5.01 "$archives/kokkos"
[ -e "$archives/googletest" ] || scripts/fetch/googletest.sh "$archives/googletest"
[ -e "$archives/fmt" ] || scripts/fetch/debian.sh fmtlib "$archives/fmt"
[ -e "$archives/spdlog" ] || scripts/fetch/debian.sh spdlog "$archives/spdlog"
[ -e "$archives/blosc" ] || scripts/fetch/debian.sh c-blosc "$archives/blosc"

cargo build --locked --release
export PYTHONDONTWRITEBYTECODE=1 PATH=$repository/target/release:$tools/peers/bin:$PATH
exec python3 scripts/bench/main.py --archives "$archives" --new-tools "$tools/new-tools/bin" "$@"
