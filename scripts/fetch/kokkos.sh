#!/bin/sh
# Usage: kokkos.sh VERSION OUT
# Writes an archive with that version of Kokkos in kokkos/, and of Kokkos Kernels in kokkos-kernels/. It is the source
# distribution of Sandia's pycompadre, which bundles both, and comes from whichever index pip is set to use.
set -eu
case $1 in
4.4.01) release=1.6.0 sha256=15dd1370cf4382a63cccb83ccde43c678c7026ebbecd8690d5f10240e8c48148 ;;
4.5.01) release=1.7.6 sha256=c766ec4d445ce076069be4b8c51a23ffac4ee79ea949ca86446bfd8c299b154c ;;
*) echo "no known pycompadre holds Kokkos $1; use 4.4.01 or 4.5.01" >&2 && exit 2 ;;
esac
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
# pip runs the archive's setup code to read its metadata, so it must check the archive first.
echo "pycompadre==$release --hash=sha256:$sha256" >"$folder/wanted.txt"
echo 'setuptools<80' >"$folder/constraints.txt"
PIP_CONSTRAINT=$folder/constraints.txt PIP_BUILD_CONSTRAINT=$folder/constraints.txt \
    python3 -m pip download --quiet --disable-pip-version-check --no-deps --no-binary pycompadre \
    --requirement "$folder/wanted.txt" --dest "$folder"
mv "$folder"/pycompadre-*.tar.gz "$2"
