import { spawnSync } from 'node:child_process';
import path from 'node:path';

export const root = path.resolve(import.meta.dirname, '../..');

/** @type {Record<string, string>} */
const INSTALL_HINTS = {
  cargo: 'Install Rust 1.95 or later, with cargo, from https://rustup.rs.',
  'c++': 'Install a C++20 compiler: `apt install g++`, `dnf install gcc-c++` or `xcode-select --install`.',
};

/** @param {string} message @returns {never} */
export function fail(message) {
  console.error(`stanchion build: ${message}`);
  process.exit(1);
}

/**
 * Runs a tool and ends this process if it is missing or fails.
 * @param {string} tool @param {string[]} args @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(tool, args, options = {}) {
  // Tools write to stderr, so that `npm pack --json` stays valid when it triggers a build.
  const result = spawnSync(tool, args, { cwd: root, stdio: ['ignore', 2, 2], maxBuffer: 1 << 28, ...options });
  if (result.error) fail(`cannot run ${tool} (${result.error.message}). ${INSTALL_HINTS[tool] ?? 'Install it.'}`);
  if (result.status !== 0) fail(`${tool} ${args.join(' ')} failed.`);
  return String(result.stdout ?? '');
}
