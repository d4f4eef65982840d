#!/usr/bin/env bash
# Installs the last commit from a git URL, which builds it for the running Node, and stops a loop with it.
set -euo pipefail
repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
echo '{}' >package.json
npm_config_allow_git=all npm install "git+file://$repository#$(git -C "$repository" rev-parse HEAD)"
echo 'setTimeout(() => { try { for (;;); } catch (error) { console.log(error.name); } });' >app.js
test "$(timeout 60 npx stanchion run --timeout 50ms app.js)" = TimeoutError
