#!/bin/bash
# What the other scripts share: installing what is missing. To be sourced.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${XTASK_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/cmake-xtask-tools}

say() { printf '%12s %s\n' "$1" "$2" >&2; }

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 2
}

has() { command -v "$1" >/dev/null 2>&1; }

package_manager() {
    if has apt-get; then echo apt; elif has dnf; then echo dnf; elif has brew; then echo brew; fi
}

is_installed() {
    case $(package_manager) in
    apt) [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null)" = installed ] ;;
    dnf) rpm --quiet --query --whatprovides "$1" ;;
    brew) brew list --versions "$1" >/dev/null ;;
    *) false ;;
    esac
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        fail "this needs root, and there is no sudo. Have an administrator run: $*"
    fi
}

# Installs those of the system packages that are missing. On a terminal it asks first.
install_packages() {
    local missing=() package answer manager
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    manager=$(package_manager)
    [ -n "$manager" ] || fail "there is no apt, dnf or Homebrew here. Install these yourself, then run this again: ${missing[*]}"
    if [ -t 0 ]; then
        read -r -p "Install ${missing[*]} with $manager? [Y/n] " answer
        case $answer in "" | [Yy]*) ;; *) fail "nothing was installed. Run this again when you have: ${missing[*]}" ;; esac
    fi
    say Installing "${missing[*]}"
    case $manager in
    apt)
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
            -o Dpkg::Use-Pty=0 "${missing[@]}" >/dev/null
        ;;
    dnf) as_root dnf install --assumeyes --quiet "${missing[@]}" ;;
    brew) brew install "${missing[@]}" ;;
    esac
    hash -r
}

# Each argument is PROGRAM:APT:DNF:BREW. Installs the packages of the programs that aren't on PATH.
install_programs() {
    local wanted=() row program apt dnf brew
    for row in "$@"; do
        IFS=: read -r program apt dnf brew <<<"$row"
        if ! has "$program"; then
            case $(package_manager) in
            apt) wanted+=("$apt") ;;
            dnf) wanted+=("$dnf") ;;
            *) wanted+=("$brew") ;;
            esac
        fi
    done
    install_packages ${wanted[@]+"${wanted[@]}"}
}

# What it takes to compile xtask, and to fetch and build the example.
install_basics() {
    if ! has cargo && [ -x "$HOME/.cargo/bin/cargo" ]; then
        PATH=$HOME/.cargo/bin:$PATH
    fi
    has cargo || fail "Rust is missing. Install it from https://rustup.rs, open a new shell, and run this again."
    local rows=(cmake:cmake:cmake:cmake ninja:ninja-build:ninja-build:ninja make:make:make:make git:git:git:git
        cc:gcc:gcc:gcc c++:g++:gcc-c++:gcc curl:curl:curl:curl)
    # pip is a module, so a name that no program has stands for it.
    python3 -m pip --version >/dev/null 2>&1 || rows+=(python3-pip:python3-pip:python3-pip:python)
    install_programs "${rows[@]}"
}

# Usage: conda_environment NAME PACKAGE...
conda_environment() {
    local prefix=$tools/$1 client
    shift
    [ "$(cat "$prefix/.complete" 2>/dev/null)" != "$*" ] || return 0
    client=$(command -v micromamba mamba conda | head -n 1) || true
    [ -n "$client" ] || fail "this needs micromamba, for packages from conda-forge: https://mamba.readthedocs.io"
    say Installing "$* into $prefix"
    rm -rf "$prefix"
    "$client" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
    echo "$*" >"$prefix/.complete"
}

# Usage: python_environment NAME REQUIREMENT...
python_environment() {
    local prefix=$tools/$1
    shift
    [ "$(cat "$prefix/.complete" 2>/dev/null)" != "$*" ] || return 0
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    say Installing "$* into $prefix"
    python3 -m venv --clear "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "$@"
    echo "$*" >"$prefix/.complete"
}

install_new_tools() { conda_environment new-tools 'cmake>=4' 'ninja>=1.13' 'make>=4.4'; }

cd "$repository" || exit
