#!/bin/bash
# Usage: scripts/test.sh [--full]
# Installs what the checks need, then runs rustfmt, clippy, shellcheck, ruff, mypy, the unit tests and the core of the
# end-to-end tests. --full runs every test. It installs about 9 GB of toolchains and servers, and takes root on
# Debian 12 for x86-64.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
case ${1:-} in "" | --full) ;; *) fail "usage: scripts/test.sh [--full]" ;; esac

# apt can't hold both module systems, so Lmod is unpacked beside the other toolchains.
unpack_lmod() {
    local prefix=$tools/lmod
    [ ! -e "$prefix/.complete" ] || return 0
    rm -rf "$prefix" && mkdir -p "$prefix"
    as_root apt-get update -qq
    (cd "$prefix" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" lmod && dpkg --extract lmod_*.deb .)
    grep -rlI /usr/share/lmod "$prefix/usr/share/lmod" | xargs sed -i "s|/usr/share/lmod|$prefix/usr/share/lmod|g"
    touch "$prefix/.complete"
}

# No registry is needed: the image is a Debian root, made from this machine's own mirror.
make_container_image() {
    local root=$tools/debian-root/root store=$tools/podman mirror
    [ ! -e "$store/.complete" ] || return 0
    say Installing "a Debian root into $root"
    rm -rf "$root" "$store" && mkdir -p "$root" "$store"
    # shellcheck disable=SC2016 # apt fills it in.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
    debootstrap --variant=minbase --include=gcc,libc6-dev,cmake,make,gdb-minimal,git,curl bookworm "$root" "$mirror" >/dev/null
    rm -rf "$root"/var/cache/apt "$root"/var/lib/apt/lists "$root"/usr/share/{doc,locale,man}
    touch "$root/is-the-image"
    printf '[storage]\ndriver = "overlay"\nrunroot = "%s/run"\ngraphroot = "%s/graph"\n' "$store" "$store" >"$store/storage.conf"
    # These work where the tests are themselves confined.
    printf '[containers]\nnetns = "none"\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n[engine]\nruntime = "runc"\n' \
        >"$store/containers.conf"
    tar -C "$root" -c . | CONTAINERS_CONF=$store/containers.conf CONTAINERS_STORAGE_CONF=$store/storage.conf \
        podman import --quiet - localhost/xtask-test >/dev/null
    touch "$store/.complete"
}

has_docker() { docker info >/dev/null 2>&1; }

import_docker_image() {
    has_docker || return 0
    docker image inspect localhost/xtask-test >/dev/null 2>&1 ||
        tar -C "$tools/debian-root/root" -c . | docker import - localhost/xtask-test >/dev/null
}

install_large_toolchains() {
    [ "$(id -u)" = 0 ] || fail "--full starts Slurm and containers, which takes root: use a machine that you can throw away"
    [ "$(package_manager)" = apt ] || fail "--full takes its toolchains from Debian's packages"
    install_packages clang-19 libclang-rt-19-dev llvm-19-dev libclang-19-dev libomp-19-dev hipcc ccache sccache \
        clang-tools-19 autoconf automake bzip2 git-lfs gdb valgrind clang-tidy-19 \
        openmpi-bin libopenmpi-dev mpich libmpich-dev environment-modules dpkg-dev \
        lua5.3 lua-filesystem lua-json lua-posix lua-term tcl \
        nginx-light podman runc catatonit uidmap openssl debootstrap slurmctld slurmd slurm-client munge iproute2 chromium clangd-19 \
        qemu-user-static libc6-arm64-cross libgcc-s1-arm64-cross python3-dev
    unpack_lmod
    python_environment oldest-cmake 'cmake==3.22.*'
    python_environment conan 'conan>=2,<3'
    conda_environment oldest-rust "rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)"
    conda_environment rust-for-macos rust=1.94.0 rust-std-aarch64-apple-darwin=1.94.0
    make_container_image
    import_docker_image
    conda_environment servers seaweedfs actionlint apptainer
    conda_environment act act
    install_new_tools
    conda_environment cuda-13 cuda-version=13.0 cuda-nvcc cuda-cudart-dev cuda-cuobjdump
    conda_environment cuda-12 cuda-version=12.6 cuda-nvcc cuda-cudart-dev cuda-driver-dev
    conda_environment dpcpp dpcpp_linux-64=2025.3.2 intel-opencl-rt=2025.3.2
    export XTASK_TEST_TOOLS=$tools
}

# Usage: end_to_end [OPTION...]
# A whole run starts xtask thousands of times, which repays optimising it. Some tests mostly wait for a server, so one more
# runs than there are cores.
end_to_end() {
    RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(nproc) + 1))} \
        cargo test --locked --config profile.test.package.cmake-xtask.opt-level=1 --test end-to-end "$@"
}

# Usage: test_again_with DIRECTORY [FILTER...]
# Runs the tests that lean most on CMake, and those that the filters choose, with the programs in DIRECTORY.
test_again_with() {
    local programs=$1
    shift
    say Testing "again with $("$programs/cmake" --version | head -n 1)"
    PATH=$programs:$PATH end_to_end -- configuring:: _quirks:: fetch_content:: findings:: \
        incremental:: keys:: plain_cmake:: processes:: sanitizers:: test_phase:: "$@"
}

install_basics
install_programs shellcheck:shellcheck:ShellCheck:shellcheck xmllint:libxml2-utils:libxml2:libxml2 ps:procps:procps-ng:procps \
    gfortran:gfortran:gcc-gfortran:gcc zstd:zstd:zstd:zstd
if ! cargo fmt --version >/dev/null 2>&1 || ! cargo clippy --version >/dev/null 2>&1; then
    rustup component add rustfmt clippy
fi
python_environment linters ruff mypy check-jsonschema
if [ -n "${1:-}" ]; then
    # Installing keeps only one core busy, so the tests are compiled meanwhile.
    export CARGO_INCREMENTAL=0
    end_to_end --quiet --no-run && cargo test --locked --lib --quiet --no-run &
    compilation=$!
    install_large_toolchains
    wait "$compilation"
fi

say Checking "formatting and lints"
cargo fmt --check
find scripts xtask .ci -type f \( -name '*.sh' -o -path .ci/run -o -name acpp.in \) -exec shellcheck --external-sources {} +
"$tools/linters/bin/ruff" check --quiet --no-cache --select E,F,I,B --line-length 120 scripts
"$tools/linters/bin/ruff" format --check --quiet --no-cache --line-length 120 scripts
find scripts -name '*.py' -exec "$tools/linters/bin/mypy" --cache-dir target/mypy --no-error-summary \
    --disallow-untyped-defs --ignore-missing-imports {} +
cargo clippy --locked --quiet --all-targets -- --deny warnings

say Testing "with $(cmake --version | head -n 1)"
cargo test --locked --lib
if [ -z "${1:-}" ]; then
    cargo test --locked --test end-to-end -- commands:: configuring:: findings:: formats:: incremental:: \
        manifest_errors:: manual:: matrices:: planning:: sanitizers:: sources:: test_phase::
    # shellcheck disable=SC2016 # These are commands to type.
    say Skipping 'the other end-to-end tests. `cargo test` adds those that need no large tools, and `--full` runs all.'
    exit
fi
if has_docker; then
    end_to_end -- --include-ignored
else
    end_to_end -- --include-ignored --skip ::docker_
    end_to_end -- ::docker_
    say Skipping "the tests above that are ignored, since no Docker engine runs here"
fi
# These bring another Ninja and Make too, whose logs and rules the tests of staleness depend on.
test_again_with "$tools/new-tools/bin" staleness::
# The programs in the environment's own bin are wrappers, which would start Python for every call.
test_again_with "$("$tools/oldest-cmake/bin/python" -c 'import cmake; print(cmake.CMAKE_BIN_DIR)')" staleness::configure::
say Testing "again without the observer"
XTASK_OBSERVE=off end_to_end -- build_systems:: cmake_quirks:: fetch_content:: incremental:: keys::

say Checking "that it compiles with $("$tools/oldest-rust/bin/rustc" --version), and for macOS"
PATH=$tools/oldest-rust/bin:$PATH cargo check --locked --quiet --target-dir target/oldest
# ring's C needs Apple's headers, and a check needs none of its objects.
PATH=$tools/rust-for-macos/bin:$PATH CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true RUSTFLAGS='--deny warnings' \
    cargo check --locked --quiet --target aarch64-apple-darwin --target-dir target/macos
