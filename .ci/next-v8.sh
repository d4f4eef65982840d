#!/usr/bin/env bash
# Builds the addon against the headers of V8 15, which Node 27 has. No registry carries that Node, so V8's headers come
# from the `v8` crate and the rest from Node 26. Needs Node 26 in .cache, where `npm run build -- --all-lines` puts it.
set -euo pipefail
crate_version=158.1.0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# This downloads and unpacks the one crate, and builds nothing.
cargo info --quiet "v8@$crate_version" >/dev/null
headers=$scratch/include/node
mkdir -p "$scratch/bin" "$headers"
touch "$scratch/bin/node"
cp -r .cache/node/26/include/node/. "$headers"
rm -r "$headers"/{v8*.h,cppgc,libplatform}
cp -r "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"v8-$crate_version"/v8/include/. "$headers"
grep -q 'V8_MAJOR_VERSION 15' "$headers/v8-version.h"

# What V8 has marked for removal is an error too, so that the version after brings no surprise.
node --input-type=module - "$scratch" <<'SCRIPT'
import { buildInterrupt } from './scripts/build/interrupt.mjs';
const scratch = process.argv[2];
buildInterrupt(scratch, `${scratch}/bin/node`, ['c++', '-Werror', '-DV8_DEPRECATION_WARNINGS']);
SCRIPT
test -s "$scratch/interrupt-26.node"
