# Written by `xtask ci github --preset asan`. To change it, edit the manifest and run that again.
name: "xtask-asan"
on:
  push:
  pull_request:
permissions:
  contents: read
concurrency:
  group: xtask-asan-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash
jobs:
  asan:
    name: "asan"
    runs-on:
      - "ubuntu-latest"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/xtask-tool
          key: xtask-tool-${{ runner.os }}-${{ runner.arch }}-0e5d83bbacd20e63
      - name: Install xtask
        run: |
          export CARGO_INSTALL_ROOT=$RUNNER_TEMP/xtask-tool
          sh -c 'mkdir -p "$CARGO_INSTALL_ROOT/bin" && ln -sf "$0" "$CARGO_INSTALL_ROOT/bin"' /XTASK
          echo "$CARGO_INSTALL_ROOT/bin" >>"$GITHUB_PATH"
      - name: Name the store
        run: |
          export XTASK_CACHE_DIR=$RUNNER_TEMP/xtask-store
          mkdir -p "$XTASK_CACHE_DIR"
          echo "XTASK_CACHE_DIR=$XTASK_CACHE_DIR" >>"$GITHUB_ENV"
          key=$(xtask cache key --preset=asan --locked)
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
          xtask build --preset=asan --locked --keep-going --require-tests \
            --report "$reports/report.json" --junit "$reports/junit.xml" --html "$reports/report.html"
      - name: Trim the store
        run: |
          xtask cache gc --max-age 1d
          sum=$(find "$XTASK_CACHE_DIR" -path '*/v1/records/*.json' -exec cksum {} + | sort | cksum)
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
          name: reports-asan
          path: ${{ runner.temp }}/xtask-reports
          if-no-files-found: ignore
          overwrite: true
