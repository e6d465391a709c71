#!/bin/bash
# Usage: scripts/dist.sh [--url URL] [--debug]
# Builds wheels and archives with their checksums into target/dist: on Linux for x86-64 and aarch64 with glibc 2.17,
# and on macOS for both of its processors. URL is the folder in which they are to be published. The programs remember
# it, and the CI that they generate installs from there. --debug compiles faster, and gives slower programs.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

export XTASK_RELEASE_URL=
options=(--locked --strip)
profile=release
while [ $# -gt 0 ]; do
    case $1 in
    --url) XTASK_RELEASE_URL=${2:?--url needs a value} && shift ;;
    --debug) profile=dev ;;
    *) fail "usage: scripts/dist.sh [--url URL] [--debug]" ;;
    esac
    shift
done

if [ "$(uname -s)" = Darwin ]; then
    targets=(aarch64-apple-darwin x86_64-apple-darwin)
else
    targets=(x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu)
    # Zig links against the symbols of an old glibc, and compiles ring's C for the other processor.
    options+=(--zig --compatibility manylinux2014)
fi

has_targets() {
    for target in "${targets[@]}"; do
        [ -d "$(rustc --print target-libdir --target "$target")" ] || return 1
    done
}

install_basics
python_environment packaging 'maturin>=1.8,<2' ziglang
PATH=$tools/packaging/bin:$PATH
if ! has_targets && ! rustup target add "${targets[@]}" 2>/dev/null; then
    conda_environment rust-for-release rust=1.94.0 "rust-std-${targets[1]}=1.94.0"
    PATH=$tools/rust-for-release/bin:$PATH
fi

target_folder=${CARGO_TARGET_DIR:-$repository/target}
out=$target_folder/dist
work=$target_folder/dist-work
rm -rf "$out" && mkdir -p "$out"
for target in "${targets[@]}"; do
    say Building "$target"
    rm -rf "$work/wheel"
    maturin build --quiet "${options[@]}" --profile "$profile" --target "$target" --target-dir "$work" --out "$work/wheel"
    # The archive takes its program from the wheel, which maturin has checked for what it needs of the system.
    python3 -m zipfile --extract "$work"/wheel/*.whl "$work/wheel/contents"
    mv "$work"/wheel/*.whl "$out"
    mv "$work"/wheel/contents/*.data/scripts/xtask "$work/wheel"
    chmod 755 "$work/wheel/xtask"
    tar -czf "$out/cmake-xtask-$target.tar.gz" LICENSE-APACHE LICENSE-MIT README.md -C "$work/wheel" xtask
done

cp scripts/install.sh "$out"
cd "$out"
checksum=(sha256sum)
has sha256sum || checksum=(shasum -a 256)
for file in *; do
    "${checksum[@]}" "$file" >"$file.sha256"
done
say Wrote "$out"
