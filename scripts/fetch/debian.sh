#!/bin/sh
# Usage: debian.sh PACKAGE[/SUITE] OUT [PATTERN]
# Writes the upstream archive of a Debian source package, from the mirror that apt is set to use. It needs no root, and
# leaves apt's own settings alone. PATTERN is what the archive's name must match.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir -p "$folder/parts" "$folder/lists/partial" "$folder/cache" "$folder/download"
for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
    if [ -f "$list" ]; then
        sed -e 's/^Types:.*/Types: deb-src/' -e '/^deb-src /d' -e 's/^deb /deb-src /' "$list" >"$folder/parts/${list##*/}"
    fi
done
case $1 in */*)
    # shellcheck source=/dev/null
    sed -i "s/$(. /etc/os-release && echo "$VERSION_CODENAME")/${1#*/}/g" "$folder"/parts/*
    ;;
esac
private_apt() {
    apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$folder/parts" \
        -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder/cache" -o APT::Sandbox::User="$(id -un)" \
        -o APT::Update::Post-Invoke::= "$@" >&2
}
# A third-party repository may have no sources, which needn't stop us.
private_apt update || true
(cd "$folder/download" && private_apt source --download-only --tar-only --only-source "${1%/*}")
archive=$(find "$folder/download" -name "${3:-*.orig.tar.*}" ! -name '*.asc')
[ -n "$archive" ] || { echo "this system's $1 has no archive named ${3:-*.orig.tar.*}" >&2 && exit 1; }
mv "$archive" "$2"
