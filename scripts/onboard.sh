#!/bin/bash
# Usage: scripts/onboard.sh [VARIANT]
# Installs what is missing for a variant, by default asan, then builds and tests the example with it.
# It can be run again at any time.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
variant=${1:-asan}
case $variant in -*) fail "usage: scripts/onboard.sh [VARIANT], as in scripts/onboard.sh clang+asan" ;; esac

install_basics
manager=$(package_manager)
cargo build --locked
if [ -n "$manager" ] && ! cargo --quiet xtask doctor --preset "$variant" >/dev/null; then
    packages=$(cargo --quiet xtask doctor --packages "$manager" --preset "$variant")
    # shellcheck disable=SC2086 # One package to a word; xtask allows no other characters in their names.
    install_packages $packages
fi
exec cargo xtask build --preset "$variant"
