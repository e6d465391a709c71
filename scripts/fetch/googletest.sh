#!/bin/sh
# Usage: googletest.sh OUT
# Writes GoogleTest 1.12.1's release archive: from apt's mirror where that has it, as on Debian 12, and else from upstream.
set -eu
if command -v apt-get >/dev/null && "$(dirname "$0")/debian.sh" googletest "$1" 'googletest_1.12.1.orig.tar.gz'; then
    exit
fi
curl --fail --silent --show-error --location --retry 3 --output "$1" \
    https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz
