# Written by `xtask ci github --manifest workflows.toml --matrix test`. To change it, edit the manifest and run that again.
name: "xtask-test"
on:
  push:
    branches: ["main"]
  pull_request:
    branches: ["main"]
permissions:
  contents: read
concurrency:
  group: xtask-test-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true
defaults:
  run: { shell: bash, working-directory: ".github" }
jobs:
  test:
    name: "test"
    runs-on: ["ubuntu-latest"]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: "scripts/test.sh"
        working-directory: .
      - run: "cargo test --locked"
        working-directory: .
