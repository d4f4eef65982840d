name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    # FUSE and network namespaces need the privilege.
    container: { image: 'rust:1-bookworm', options: --privileged }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: git config --global --add safe.directory '*'
      - run: bash .ci/run

  # Neither is supported yet. These jobs show how far each gets, and do not fail the run.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    continue-on-error: true
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm ci
      - run: npm test -- --no-build config
      - run: node dist/cli/main.js doctor
