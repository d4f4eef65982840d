#!/usr/bin/env bash
# Installs the last commit from a git URL with the README's commands, on npm 12 and on pnpm, and tries each install.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

node_folder() {
  dirname "$(node --input-type=module -e "import { nodeBinary } from './scripts/build/node-lines.mjs'; console.log(nodeBinary('$1'))")"
}
supported=$(node_folder 24)
# A release has no binary for this line, so it stands in for a Node that is newer than we know.
unknown=$(node_folder 25)

npm install --prefix "$scratch/tools" --ignore-scripts --loglevel=error npm@12 pnpm@12
tools=$scratch/tools/node_modules/.bin
git clone --quiet --no-tags . "$scratch/stanchion"
git -C "$scratch/stanchion" checkout --quiet -B main "$(git rev-parse HEAD)"
url=git+file://$scratch/stanchion

enter_project() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  echo '{}' >package.json
  echo 'setTimeout(() => { try { /^(x+)+$/.test("x".repeat(50) + "?"); } catch (error) { console.log(error.name); } });' >app.js
}

(
  PATH=$tools:$supported:$PATH
  enter_project npm
  npm config set allow-git=root --location=project
  npm install "$url"
  test "$(timeout 60 npx stanchion run --timeout 50ms app.js)" = TimeoutError
)

# The crates are the same for every Node, and have just been built from nothing. To save the time of doing so again,
# the second install is of a commit that carries this checkout's build cache.
mkdir "$scratch/stanchion/.cache"
cp -r .cache/built "$scratch/stanchion/.cache"
git -C "$scratch/stanchion" add --force .cache
git -C "$scratch/stanchion" -c user.name=CI -c user.email=ci@localhost commit --quiet --message 'Carry the build cache'

(
  PATH=$tools:$unknown:$PATH
  enter_project pnpm
  pnpm add --allow-build="stanchion@$url" "$url"
  test "$(timeout 60 pnpm exec stanchion run --timeout 50ms app.js)" = TimeoutError
  timeout 120 pnpm exec stanchion doctor
)
