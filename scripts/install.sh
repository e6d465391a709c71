#!/bin/sh
# Usage: install.sh URL [FOLDER [SHA256...]]
# Installs the xtask for this machine into FOLDER, by default ~/.local/bin. URL is the folder that holds a release's
# files. The archive must have one of the given checksums, or if none is given, the one that is published beside it.
set -eu

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 2
}

[ $# -gt 0 ] || fail "usage: install.sh URL [FOLDER [SHA256...]]"
url=${1%/}
folder=${2:-$HOME/.local/bin}
shift $(($# > 1 ? 2 : 1))

case $(uname -sm) in
"Linux x86_64") target=x86_64-unknown-linux-gnu ;;
"Linux aarch64") target=aarch64-unknown-linux-gnu ;;
"Darwin x86_64") target=x86_64-apple-darwin ;;
"Darwin arm64") target=aarch64-apple-darwin ;;
*) fail "no xtask is built for $(uname -sm); compile it with Cargo instead" ;;
esac
archive=$url/cmake-xtask-$target.tar.gz

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
download() {
    curl --fail --silent --show-error --location --retry 3 --output "$scratch/$2" "$1" ||
        fail "can't download $1; check the address and the version"
}

download "$archive" archive
if [ $# = 0 ]; then
    download "$archive.sha256" checksum
    set -- "$(cut -d ' ' -f 1 "$scratch/checksum")"
fi
if command -v sha256sum >/dev/null; then
    found=$(sha256sum <"$scratch/archive")
else
    found=$(shasum -a 256 <"$scratch/archive")
fi
found=${found%% *}
printf '%s\n' "$@" | grep -qixF "$found" ||
    fail "$archive has the checksum $found, and not $*; nothing was installed"

tar -xzf "$scratch/archive" -C "$scratch" xtask
mkdir -p "$folder"
mv -f "$scratch/xtask" "$folder/xtask"
echo "Installed $("$folder/xtask" --version) into $folder" >&2
