# Written by `xtask ci github --manifest workflows.toml --matrix release`. To change it, edit the manifest and run that again.
name: "xtask-release"
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run: { shell: bash, working-directory: ".github" }
jobs:
  linux:
    name: "linux"
    runs-on: ["ubuntu-latest"]
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: |
          scripts/dist.sh --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
        working-directory: .
      - uses: "actions/upload-artifact@v6"
        with:
          name: "linux"
          path: "target/dist"
  macos:
    name: "macos"
    runs-on: ["macos-latest"]
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: |
          scripts/dist.sh --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
        working-directory: .
      - uses: "actions/upload-artifact@v6"
        with:
          name: "macos"
          path: "target/dist"
  publish:
    name: "publish"
    needs: ["linux", "macos"]
    if: "${{ !cancelled() }}"
    runs-on: ["ubuntu-latest"]
    permissions:
      contents: write
    steps:
      - name: Check the jobs before
        run: |
          echo 'A job that this one needs did not pass.'
          exit 1
        if: "${{ contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled') }}"
        working-directory: .
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: "actions/download-artifact@v7"
        with:
          merge-multiple: "true"
          path: "dist"
      - name: "Check the tag"
        run: |
          sh dist/install.sh "file://$PWD/dist" bin && test "$(bin/xtask --version)" = "xtask ${GITHUB_REF_NAME#v}"
        working-directory: .
      - run: |
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
        working-directory: .
        env:
          GH_TOKEN: "${{ github.token }}"
