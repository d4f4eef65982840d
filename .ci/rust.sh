#!/usr/bin/env bash
# Checks the format of each crate, lints it and runs its tests. Clippy stands in for rustc, so that one build of the
# dependencies serves both the lints and the tests.
set -euo pipefail
export RUSTC_WORKSPACE_WRAPPER=$PWD/.ci/clippy-rustc

# One at a time, so that each has the features that it ships with.
for manifest in native/crates/*/Cargo.toml; do
  crate=${manifest%/*}
  options=(--quiet --locked --profile test)
  # The rewriter's dependencies take minutes to compile, so it borrows those of the release build. Its own code keeps
  # the checks of a debug build.
  if [[ $crate == */rewriter ]]; then
    options=(--quiet --locked --release)
    for setting in opt-level=0 debug-assertions=true overflow-checks=true; do
      options+=(--config "profile.release.package.rewriter.$setting")
    done
  fi
  (cd "$crate" && cargo fmt --check && cargo build --all-targets "${options[@]}" && cargo test "${options[@]}")
done
