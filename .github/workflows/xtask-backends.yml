# Written by `xtask ci github --matrix backends`. To change it, edit the manifest and run that again.
name: "xtask-backends"
on:
  push:
    branches: ["main"]
  pull_request:
    branches: ["main"]
permissions:
  contents: read
concurrency:
  group: xtask-backends-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true
defaults:
  run: { shell: bash }
jobs:
  variants:
    name: "${{ matrix.name }}"
    runs-on: ["ubuntu-latest"]
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: "gcc+kokkos-serial", apt: "g++ gcc", id: "gcc_kokkos-serial" }
          - { name: "gcc+kokkos-threads", apt: "g++ gcc", id: "gcc_kokkos-threads" }
          - { name: "gcc+kokkos-openmp", apt: "g++ gcc", id: "gcc_kokkos-openmp" }
          - { name: "clang+kokkos-serial", apt: "clang libclang-rt-dev libomp-dev llvm", id: "clang_kokkos-serial" }
          - { name: "clang+kokkos-threads", apt: "clang libclang-rt-dev libomp-dev llvm", id: "clang_kokkos-threads" }
          - { name: "clang+kokkos-openmp", apt: "clang libclang-rt-dev libomp-dev llvm", id: "clang_kokkos-openmp" }
    env:
      XTASK_CI_APT: "${{ matrix.apt }}"
      XTASK_CI_STORE: "shared"
      XTASK_CI_TOOL: "f4865fc665b75e11"
      XTASK_PRESET: "${{ matrix.name }}"
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - name: Install packages
        run: |
          sudo=$([ "$(id -u)" = 0 ] || echo sudo)
          # shellcheck disable=SC2086
          if [ -n "$XTASK_CI_APT" ] && command -v apt-get >/dev/null && ! dpkg-query --status $XTASK_CI_APT >/dev/null 2>&1; then
            $sudo apt-get update
            $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --yes $XTASK_CI_APT
          fi
      - uses: actions/cache@v5
        with:
          path: "${{ runner.temp }}/xtask-tool"
          key: xtask-tool-${{ runner.os }}-${{ runner.arch }}-${{ env.XTASK_CI_TOOL }}
      - name: Install xtask
        run: |
          export CARGO_INSTALL_ROOT="$RUNNER_TEMP/xtask-tool"
          cargo install --locked --debug --path .
          echo "$RUNNER_TEMP/xtask-tool/bin" >>"$GITHUB_PATH"
      - name: Place the store
        run: |
          export XTASK_CACHE_DIR="$RUNNER_TEMP/xtask-store"
          echo "XTASK_CACHE_DIR=$XTASK_CACHE_DIR" >>"$GITHUB_ENV"
          mkdir -p "$XTASK_CACHE_DIR"
      - name: Name the store
        run: |
          key=$(xtask cache key --preset="$XTASK_PRESET" --locked)
          echo "key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$XTASK_CI_STORE.$key" >>"$GITHUB_OUTPUT"
        id: xtask-wanted
      - uses: actions/cache/restore@v5
        with:
          path: "${{ runner.temp }}/xtask-store"
          key: ${{ steps.xtask-wanted.outputs.key }}
          restore-keys: |
            ${{ steps.xtask-wanted.outputs.key }}
            xtask-store-${{ runner.os }}-${{ runner.arch }}-${{ env.XTASK_CI_STORE }}.
            xtask-store-${{ runner.os }}-${{ runner.arch }}-
        id: xtask-restored
      - name: Build and test
        run: |
          reports="$RUNNER_TEMP/xtask-reports"
          xtask build --require-tests --preset="$XTASK_PRESET" --locked --keep-going \
            --report "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html"
      - name: Trim the store
        run: |
          xtask cache gc --max-age 1d
          sum=$(find "$XTASK_CACHE_DIR" -path '*/v1/re*/*.json' -exec cksum {} + | sort | cksum)
          echo "key=$WANTED-${sum%% *}" >>"$GITHUB_OUTPUT"
        id: xtask-held
        if: "${{ !cancelled() && steps.xtask-wanted.outcome == 'success' }}"
        env: { WANTED: "${{ steps.xtask-wanted.outputs.key }}" }
      - uses: actions/cache/save@v5
        with:
          path: "${{ runner.temp }}/xtask-store"
          key: ${{ steps.xtask-held.outputs.key }}
        if: "${{ !cancelled() && steps.xtask-held.outcome == 'success' && steps.xtask-held.outputs.key != steps.xtask-restored.outputs.cache-matched-key }}"
      - uses: actions/upload-artifact@v6
        with:
          name: reports-${{ matrix.id }}
          path: "${{ runner.temp }}/xtask-reports"
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
        if: always()
  is-current:
    name: "xtask-backends is current"
    runs-on: ["ubuntu-latest"]
    env:
      XTASK_CI_TOOL: "f4865fc665b75e11"
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/cache@v5
        with:
          path: "${{ runner.temp }}/xtask-tool"
          key: xtask-tool-${{ runner.os }}-${{ runner.arch }}-${{ env.XTASK_CI_TOOL }}
      - name: Install xtask
        run: |
          export CARGO_INSTALL_ROOT="$RUNNER_TEMP/xtask-tool"
          cargo install --locked --debug --path .
          echo "$RUNNER_TEMP/xtask-tool/bin" >>"$GITHUB_PATH"
      - name: Compare with the manifest
        run: "xtask ci github --matrix backends --check"
