# What .ci/run and .ci/release share. Each sources it from the root of the checkout.
set -euo pipefail

scratch=$(mktemp -d)
declare -A lanes=()
clean_up() {
  local pid
  for pid in "${lanes[@]}"; do kill -- "-$pid" 2>/dev/null || true; done
  rm -rf "$scratch"
}
trap clean_up EXIT
# Every Rust build shares its dependencies through this folder, even that of an install from git.
export CARGO_TARGET_DIR="$PWD/.cache/cargo"
# A test that is skipped for want of a tool or a right fails the run.
export STANCHION_TEST_NO_SKIPS=1

step() { printf '\n### %s (at %d s)\n' "$1" "$SECONDS"; }

# Starts a function in the background, in a process group of its own so that `clean_up` can end all of it.
start_lane() {
  local TIMEFORMAT='It took %0R s, with %0U s of user and %0S s of system CPU time.'
  set -m
  (time "$1") </dev/null >"$scratch/$1.log" 2>&1 &
  lanes[$1]=$!
  set +m
}

# Waits for each of these lanes and prints its output. A lane that failed ends the run.
finish_lanes() {
  local name status
  for name in "$@"; do
    status=0
    wait "${lanes[$name]}" || status=$?
    unset "lanes[$name]"
    printf '\n--- %s\n' "$name"
    cat "$scratch/$name.log"
    ((status == 0)) || { echo "$name failed." && exit "$status"; }
  done
}

install_compilers() {
  node .ci/prepare.mjs compilers
  cargo clippy --version >/dev/null 2>&1 && cargo fmt --version >/dev/null 2>&1 || rustup component add clippy rustfmt
}

packed=$scratch/node_modules/stanchion
pack_and_install() {
  local tarball
  tarball=$(npm run --silent release -- --host-only --out "$scratch")
  (cd "$scratch" && echo '{}' >package.json && npm install "$tarball")
}

run_scripts() {
  local script
  for script in "$@"; do
    step "$script"
    bash -euo pipefail "$script"
  done
}
