#!/usr/bin/env bash
# Runs the tests of callback and task timeouts with the addon and the tasks crate under ASan and UBSan, on Node 24.
# Needs a finished `npm run build -- --all-lines`.
set -euo pipefail
node scripts/sanitize.mjs address
