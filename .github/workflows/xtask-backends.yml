# Written by `xtask ci github --matrix backends`. To change it, edit the manifest and run that again.
name: "xtask-backends"
on:
  push:
    branches:
      - "main"
  pull_request:
    branches:
      - "main"
permissions:
  contents: read
concurrency:
  group: xtask-backends-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash
jobs:
  gcc_kokkos-serial:
    name: "gcc+kokkos-serial"
    runs-on:
      - "ubuntu-latest"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install packages
        run: |
          if command -v apt-get >/dev/null && ! dpkg-query --status g++ gcc >/dev/null 2>&1; then
            sudo apt-get update
            sudo apt-get install --yes g++ gcc
          fi
      - uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/xtask-tool
          key: xtask-tool-${{ runner.os }}-${{ runner.arch }}-f4865fc665b75e11
      - name: Install xtask
        run: |
          export CARGO_INSTALL_ROOT=$RUNNER_TEMP/xtask-tool
          cargo install --locked --debug --path .
          echo "$CARGO_INSTALL_ROOT/bin" >>"$GITHUB_PATH"
      - name: Name the store
        run: |
          export XTASK_CACHE_DIR=$RUNNER_TEMP/xtask-store
          mkdir -p "$XTASK_CACHE_DIR"
          echo "XTASK_CACHE_DIR=$XTASK_CACHE_DIR" >>"$GITHUB_ENV"
          key=$(xtask cache key --preset=gcc+kokkos-serial --locked)
          echo "key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$key" >>"$GITHUB_OUTPUT"
        id: wanted
      - uses: actions/cache/restore@v5
        id: restored
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.wanted.outputs.key }}
          restore-keys: |
            ${{ steps.wanted.outputs.key }}
            xtask-store-${{ runner.os }}-${{ runner.arch }}-
      - name: Build and test
        run: |
          reports=$RUNNER_TEMP/xtask-reports
          xtask build --preset=gcc+kokkos-serial --locked --keep-going --require-tests \
            --report "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html"
      - name: Trim the store
        run: |
          xtask cache gc --max-age 1d
          sum=$(find "$XTASK_CACHE_DIR" -path '*/v1/re*/*.json' -exec cksum {} + | sort | cksum)
          echo "key=$WANTED-${sum%% *}" >>"$GITHUB_OUTPUT"
        id: held
        if: "${{ !cancelled() && steps.wanted.outcome == 'success' }}"
        env:
          WANTED: ${{ steps.wanted.outputs.key }}
      - uses: actions/cache/save@v5
        if: "${{ !cancelled() && steps.held.outcome == 'success' && steps.held.outputs.key != steps.restored.outputs.cache-matched-key }}"
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.held.outputs.key }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: reports-gcc_kokkos-serial
          path: ${{ runner.temp }}/xtask-reports
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
  gcc_kokkos-threads:
    name: "gcc+kokkos-threads"
    runs-on:
      - "ubuntu-latest"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install packages
        run: |
          if command -v apt-get >/dev/null && ! dpkg-query --status g++ gcc >/dev/null 2>&1; then
            sudo apt-get update
            sudo apt-get install --yes g++ gcc
          fi
      - uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/xtask-tool
          key: xtask-tool-${{ runner.os }}-${{ runner.arch }}-f4865fc665b75e11
      - name: Install xtask
        run: |
          export CARGO_INSTALL_ROOT=$RUNNER_TEMP/xtask-tool
          cargo install --locked --debug --path .
          echo "$CARGO_INSTALL_ROOT/bin" >>"$GITHUB_PATH"
      - name: Name the store
        run: |
          export XTASK_CACHE_DIR=$RUNNER_TEMP/xtask-store
          mkdir -p "$XTASK_CACHE_DIR"
          echo "XTASK_CACHE_DIR=$XTASK_CACHE_DIR" >>"$GITHUB_ENV"
          key=$(xtask cache key --preset=gcc+kokkos-threads --locked)
          echo "key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$key" >>"$GITHUB_OUTPUT"
        id: wanted
      - uses: actions/cache/restore@v5
        id: restored
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.wanted.outputs.key }}
          restore-keys: |
            ${{ steps.wanted.outputs.key }}
            xtask-store-${{ runner.os }}-${{ runner.arch }}-
      - name: Build and test
        run: |
          reports=$RUNNER_TEMP/xtask-reports
          xtask build --preset=gcc+kokkos-threads --locked --keep-going --require-tests \
            --report "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html"
      - name: Trim the store
        run: |
          xtask cache gc --max-age 1d
          sum=$(find "$XTASK_CACHE_DIR" -path '*/v1/re*/*.json' -exec cksum {} + | sort | cksum)
          echo "key=$WANTED-${sum%% *}" >>"$GITHUB_OUTPUT"
        id: held
        if: "${{ !cancelled() && steps.wanted.outcome == 'success' }}"
        env:
          WANTED: ${{ steps.wanted.outputs.key }}
      - uses: actions/cache/save@v5
        if: "${{ !cancelled() && steps.held.outcome == 'success' && steps.held.outputs.key != steps.restored.outputs.cache-matched-key }}"
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.held.outputs.key }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: reports-gcc_kokkos-threads
          path: ${{ runner.temp }}/xtask-reports
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
  gcc_kokkos-openmp:
    name: "gcc+kokkos-openmp"
    runs-on:
      - "ubuntu-latest"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install packages
        run: |
          if command -v apt-get >/dev/null && ! dpkg-query --status g++ gcc >/dev/null 2>&1; then
            sudo apt-get update
            sudo apt-get install --yes g++ gcc
          fi
      - uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/xtask-tool
          key: xtask-tool-${{ runner.os }}-${{ runner.arch }}-f4865fc665b75e11
      - name: Install xtask
        run: |
          export CARGO_INSTALL_ROOT=$RUNNER_TEMP/xtask-tool
          cargo install --locked --debug --path .
          echo "$CARGO_INSTALL_ROOT/bin" >>"$GITHUB_PATH"
      - name: Name the store
        run: |
          export XTASK_CACHE_DIR=$RUNNER_TEMP/xtask-store
          mkdir -p "$XTASK_CACHE_DIR"
          echo "XTASK_CACHE_DIR=$XTASK_CACHE_DIR" >>"$GITHUB_ENV"
          key=$(xtask cache key --preset=gcc+kokkos-openmp --locked)
          echo "key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$key" >>"$GITHUB_OUTPUT"
        id: wanted
      - uses: actions/cache/restore@v5
        id: restored
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.wanted.outputs.key }}
          restore-keys: |
            ${{ steps.wanted.outputs.key }}
            xtask-store-${{ runner.os }}-${{ runner.arch }}-
      - name: Build and test
        run: |
          reports=$RUNNER_TEMP/xtask-reports
          xtask build --preset=gcc+kokkos-openmp --locked --keep-going --require-tests \
            --report "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html"
      - name: Trim the store
        run: |
          xtask cache gc --max-age 1d
          sum=$(find "$XTASK_CACHE_DIR" -path '*/v1/re*/*.json' -exec cksum {} + | sort | cksum)
          echo "key=$WANTED-${sum%% *}" >>"$GITHUB_OUTPUT"
        id: held
        if: "${{ !cancelled() && steps.wanted.outcome == 'success' }}"
        env:
          WANTED: ${{ steps.wanted.outputs.key }}
      - uses: actions/cache/save@v5
        if: "${{ !cancelled() && steps.held.outcome == 'success' && steps.held.outputs.key != steps.restored.outputs.cache-matched-key }}"
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.held.outputs.key }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: reports-gcc_kokkos-openmp
          path: ${{ runner.temp }}/xtask-reports
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
  clang_kokkos-serial:
    name: "clang+kokkos-serial"
    runs-on:
      - "ubuntu-latest"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install packages
        run: |
          if command -v apt-get >/dev/null && ! dpkg-query --status clang libclang-rt-dev libomp-dev llvm >/dev/null 2>&1; then
            sudo apt-get update
            sudo apt-get install --yes clang libclang-rt-dev libomp-dev llvm
          fi
      - uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/xtask-tool
          key: xtask-tool-${{ runner.os }}-${{ runner.arch }}-f4865fc665b75e11
      - name: Install xtask
        run: |
          export CARGO_INSTALL_ROOT=$RUNNER_TEMP/xtask-tool
          cargo install --locked --debug --path .
          echo "$CARGO_INSTALL_ROOT/bin" >>"$GITHUB_PATH"
      - name: Name the store
        run: |
          export XTASK_CACHE_DIR=$RUNNER_TEMP/xtask-store
          mkdir -p "$XTASK_CACHE_DIR"
          echo "XTASK_CACHE_DIR=$XTASK_CACHE_DIR" >>"$GITHUB_ENV"
          key=$(xtask cache key --preset=clang+kokkos-serial --locked)
          echo "key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$key" >>"$GITHUB_OUTPUT"
        id: wanted
      - uses: actions/cache/restore@v5
        id: restored
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.wanted.outputs.key }}
          restore-keys: |
            ${{ steps.wanted.outputs.key }}
            xtask-store-${{ runner.os }}-${{ runner.arch }}-
      - name: Build and test
        run: |
          reports=$RUNNER_TEMP/xtask-reports
          xtask build --preset=clang+kokkos-serial --locked --keep-going --require-tests \
            --report "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html"
      - name: Trim the store
        run: |
          xtask cache gc --max-age 1d
          sum=$(find "$XTASK_CACHE_DIR" -path '*/v1/re*/*.json' -exec cksum {} + | sort | cksum)
          echo "key=$WANTED-${sum%% *}" >>"$GITHUB_OUTPUT"
        id: held
        if: "${{ !cancelled() && steps.wanted.outcome == 'success' }}"
        env:
          WANTED: ${{ steps.wanted.outputs.key }}
      - uses: actions/cache/save@v5
        if: "${{ !cancelled() && steps.held.outcome == 'success' && steps.held.outputs.key != steps.restored.outputs.cache-matched-key }}"
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.held.outputs.key }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: reports-clang_kokkos-serial
          path: ${{ runner.temp }}/xtask-reports
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
  clang_kokkos-threads:
    name: "clang+kokkos-threads"
    runs-on:
      - "ubuntu-latest"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install packages
        run: |
          if command -v apt-get >/dev/null && ! dpkg-query --status clang libclang-rt-dev libomp-dev llvm >/dev/null 2>&1; then
            sudo apt-get update
            sudo apt-get install --yes clang libclang-rt-dev libomp-dev llvm
          fi
      - uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/xtask-tool
          key: xtask-tool-${{ runner.os }}-${{ runner.arch }}-f4865fc665b75e11
      - name: Install xtask
        run: |
          export CARGO_INSTALL_ROOT=$RUNNER_TEMP/xtask-tool
          cargo install --locked --debug --path .
          echo "$CARGO_INSTALL_ROOT/bin" >>"$GITHUB_PATH"
      - name: Name the store
        run: |
          export XTASK_CACHE_DIR=$RUNNER_TEMP/xtask-store
          mkdir -p "$XTASK_CACHE_DIR"
          echo "XTASK_CACHE_DIR=$XTASK_CACHE_DIR" >>"$GITHUB_ENV"
          key=$(xtask cache key --preset=clang+kokkos-threads --locked)
          echo "key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$key" >>"$GITHUB_OUTPUT"
        id: wanted
      - uses: actions/cache/restore@v5
        id: restored
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.wanted.outputs.key }}
          restore-keys: |
            ${{ steps.wanted.outputs.key }}
            xtask-store-${{ runner.os }}-${{ runner.arch }}-
      - name: Build and test
        run: |
          reports=$RUNNER_TEMP/xtask-reports
          xtask build --preset=clang+kokkos-threads --locked --keep-going --require-tests \
            --report "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html"
      - name: Trim the store
        run: |
          xtask cache gc --max-age 1d
          sum=$(find "$XTASK_CACHE_DIR" -path '*/v1/re*/*.json' -exec cksum {} + | sort | cksum)
          echo "key=$WANTED-${sum%% *}" >>"$GITHUB_OUTPUT"
        id: held
        if: "${{ !cancelled() && steps.wanted.outcome == 'success' }}"
        env:
          WANTED: ${{ steps.wanted.outputs.key }}
      - uses: actions/cache/save@v5
        if: "${{ !cancelled() && steps.held.outcome == 'success' && steps.held.outputs.key != steps.restored.outputs.cache-matched-key }}"
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.held.outputs.key }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: reports-clang_kokkos-threads
          path: ${{ runner.temp }}/xtask-reports
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
  clang_kokkos-openmp:
    name: "clang+kokkos-openmp"
    runs-on:
      - "ubuntu-latest"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install packages
        run: |
          if command -v apt-get >/dev/null && ! dpkg-query --status clang libclang-rt-dev libomp-dev llvm >/dev/null 2>&1; then
            sudo apt-get update
            sudo apt-get install --yes clang libclang-rt-dev libomp-dev llvm
          fi
      - uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/xtask-tool
          key: xtask-tool-${{ runner.os }}-${{ runner.arch }}-f4865fc665b75e11
      - name: Install xtask
        run: |
          export CARGO_INSTALL_ROOT=$RUNNER_TEMP/xtask-tool
          cargo install --locked --debug --path .
          echo "$CARGO_INSTALL_ROOT/bin" >>"$GITHUB_PATH"
      - name: Name the store
        run: |
          export XTASK_CACHE_DIR=$RUNNER_TEMP/xtask-store
          mkdir -p "$XTASK_CACHE_DIR"
          echo "XTASK_CACHE_DIR=$XTASK_CACHE_DIR" >>"$GITHUB_ENV"
          key=$(xtask cache key --preset=clang+kokkos-openmp --locked)
          echo "key=xtask-store-$RUNNER_OS-$RUNNER_ARCH-$key" >>"$GITHUB_OUTPUT"
        id: wanted
      - uses: actions/cache/restore@v5
        id: restored
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.wanted.outputs.key }}
          restore-keys: |
            ${{ steps.wanted.outputs.key }}
            xtask-store-${{ runner.os }}-${{ runner.arch }}-
      - name: Build and test
        run: |
          reports=$RUNNER_TEMP/xtask-reports
          xtask build --preset=clang+kokkos-openmp --locked --keep-going --require-tests \
            --report "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html"
      - name: Trim the store
        run: |
          xtask cache gc --max-age 1d
          sum=$(find "$XTASK_CACHE_DIR" -path '*/v1/re*/*.json' -exec cksum {} + | sort | cksum)
          echo "key=$WANTED-${sum%% *}" >>"$GITHUB_OUTPUT"
        id: held
        if: "${{ !cancelled() && steps.wanted.outcome == 'success' }}"
        env:
          WANTED: ${{ steps.wanted.outputs.key }}
      - uses: actions/cache/save@v5
        if: "${{ !cancelled() && steps.held.outcome == 'success' && steps.held.outputs.key != steps.restored.outputs.cache-matched-key }}"
        with:
          path: ${{ runner.temp }}/xtask-store
          key: ${{ steps.held.outputs.key }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: reports-clang_kokkos-openmp
          path: ${{ runner.temp }}/xtask-reports
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
