#!/bin/sh
# Usage: DIALECT COMPILER-PROPER SUMMER COMPILER...
# Prints a compiler's banner, macros, files and search folders. SUMMER, if not empty, is run on each file instead.
dialect=$1 proper=$2 summer=$3
shift 3
part() {
    if [ ! -f "$1" ]; then return; elif [ -n "$summer" ]; then "$summer" <"$1"; else printf '%s\n' "$1"; fi
}
exec 2>/dev/null
echo @@section
"$@" --version
echo @@section
"$@" -dM -E -x "$dialect" /dev/null
echo @@section
part "$1"
for program in "$proper" as ld; do
    part "$(command -v "$("$@" -print-prog-name="$program")")"
done
for library in libc.so.6 libstdc++.so; do
    part "$("$@" -print-file-name="$library")"
done
echo @@section
"$@" -print-search-dirs
exit 0
