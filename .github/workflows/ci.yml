---
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      # As root, or the tests of become, SSH and an arbitrary uid are skipped.
      - name: Run make test and make demo
        run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" bash .ci/run
      - name: Take back what root wrote
        if: always()
        run: sudo chown -R "$(id -u)" . "$(go env GOCACHE)" "$(go env GOPATH)"
      # make test packs a tarball for one platform; compiling for the second takes minutes.
      - run: make dist
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs
          path: |
            build/test-logs
            build/sandbox-*/logs
