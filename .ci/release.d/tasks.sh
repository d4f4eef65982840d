#!/usr/bin/env bash
# Needs a finished `npm run build -- --all-lines`.
set -euo pipefail
node test/tasks/other-builds.mjs
