#!/bin/bash
# Usage: scripts/onboard.sh [VARIANT]
# Installs the system packages that a variant needs, by default asan, and then builds and tests it.
set -euo pipefail
cd "$(dirname "$0")/.."
variant=${1:-asan}

has() { command -v "$1" >/dev/null 2>&1; }
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
if has apt-get; then
    manager=apt basics="cmake ninja-build g++ git"
    install() { $sudo apt-get update && $sudo apt-get install --yes "$@"; }
elif has dnf; then
    manager=dnf basics="cmake ninja-build gcc-c++ git"
    install() { $sudo dnf install --assumeyes "$@"; }
else
    manager=brew basics="cmake ninja git"
    install() { brew install "$@"; }
fi

if ! has cargo; then
    echo "error: Rust is missing. Install it from https://rustup.rs, open a new shell, and run this again." >&2
    exit 2
fi
# shellcheck disable=SC2086 # These are lists, with one package to a word.
{
    (has cmake && has c++ && has git && (has ninja || has make)) || install $basics
    if ! cargo xtask doctor --preset "$variant" >/dev/null; then
        packages=$(cargo xtask doctor --packages "$manager" --preset "$variant")
        [ -z "$packages" ] || install $packages
    fi
}
exec cargo xtask build --preset "$variant"
