name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    # FUSE and network namespaces need the privilege. Rust is pinned, since each release brings new lints.
    container: { image: 'rust:1.95-bookworm', options: --privileged }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: git config --global --add safe.directory '*'
      - run: bash .ci/run

  # .ci/run audits the crates only where cargo-audit is installed. Building it takes minutes, so it has its own job.
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    container: { image: 'rust:1.95-bookworm' }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: node scripts/audit.mjs --install

  # Neither of these systems is supported. The jobs show how far each gets, and do not fail the run.
  macos:
    runs-on: macos-latest
    continue-on-error: true
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: rustup default 1.95
      - run: npm ci
      - run: node scripts/smoke/checks.mjs
      - run: npm test -- --no-build config timeouts crypto
        if: ${{ !cancelled() }}

  # Windows has no native parts, so this tests the addon checker, which needs none.
  windows:
    runs-on: windows-latest
    continue-on-error: true
    timeout-minutes: 15
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm ci
      - run: node --test test/addons/rules.test.mjs
      - run: node dist/cli/main.js addons check examples/safe-addon
