#!/usr/bin/env bash
# Needs a finished `npm run build`.
set -euo pipefail
node test/crypto/emulated.mjs
