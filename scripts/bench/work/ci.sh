#!/bin/bash
# Usage: ci.sh BUILD-TYPE POWER [PREFIX]
# One CI job, written as CI files write it. With the PREFIX of the dependencies, it builds the project alone.
set -eu
folder=$PWD/build/$1-$2 type=$1
prefix=${3:-$folder/install}
build() {
    local name=$1 destination=$2
    shift 2
    cmake -G Ninja -B "$folder/$name" -DCMAKE_BUILD_TYPE="$type" -DCMAKE_PREFIX_PATH="$prefix" \
        -DCMAKE_INSTALL_PREFIX="$destination" "$@"
    cmake --build "$folder/$name" --parallel "$(nproc)"
    cmake --install "$folder/$name"
}
if [ $# = 2 ]; then
    build kokkos "$prefix" -S "$SOURCES/kokkos"
    build fmt "$prefix" -S "$SOURCES/fmt" -DFMT_TEST=OFF -DFMT_DOC=OFF
    build spdlog "$prefix" -S "$SOURCES/spdlog" -DSPDLOG_FMT_EXTERNAL=ON -DSPDLOG_BUILD_EXAMPLE=OFF
    build googletest "$prefix" -S "$SOURCES/googletest"
fi
build app "$folder/install" -S app -DPOWER="$2"
ctest --test-dir "$folder/app" --output-on-failure --no-tests=error
