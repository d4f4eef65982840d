import fs from 'node:fs';
import path from 'node:path';
import { root, run } from './tools.mjs';

/** @typedef {{ name: string, rust: string, zig: string, glibc?: string }} Platform */

/** glibc 2.28 is the oldest that Node's own builds run on. */
const GLIBC = '2.28';
const TOOLS = ['ziglang==0.17.1', 'cargo-zigbuild==0.24.1'];

/** The platforms that a release carries binaries for, by the name of their folder in prebuilds/. @type {Platform[]} */
export const PLATFORMS = Object.entries({ x64: 'x86_64', arm64: 'aarch64' }).flatMap(([arch, cpu]) => [
  { name: `linux-${arch}`, rust: `${cpu}-unknown-linux-gnu`, zig: `${cpu}-linux-gnu.${GLIBC}`, glibc: GLIBC },
  { name: `linux-${arch}-musl`, rust: `${cpu}-unknown-linux-musl`, zig: `${cpu}-linux-musl` },
]);

/** Installs zig and cargo-zigbuild into .cache, unless they are there. Returns the folder of their programs. */
function installZig() {
  const folder = path.join(root, '.cache/zig');
  const stamp = path.join(folder, '.installed');
  if (!fs.existsSync(stamp) || fs.readFileSync(stamp, 'utf8') !== TOOLS.join(' ')) {
    run('python3', ['-m', 'venv', folder]);
    run(path.join(folder, 'bin/python'), ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', ...TOOLS]);
    fs.writeFileSync(stamp, TOOLS.join(' '));
  }
  return path.join(fs.realpathSync(folder), 'bin');
}

/**
 * Fetches what a cross-build needs, and sets this process's environment for it.
 * @param {Platform} platform
 * @returns {{ cargo: string[], compiler: string[] }} arguments for `buildCrates` and `buildInterrupt`
 */
export function crossTools({ rust, zig, glibc }) {
  const programs = installZig();
  const python = path.join(programs, 'python');
  run('rustup', ['--quiet', 'target', 'add', rust]);
  if (!process.env.PATH?.startsWith(programs)) process.env.PATH = `${programs}${path.delimiter}${process.env.PATH}`;
  process.env.CARGO_ZIGBUILD_PYTHON_PATH = python;
  // Rust links musl statically by default, and then cannot make a shared library.
  const rustFlags = `CARGO_TARGET_${rust.toUpperCase().replaceAll('-', '_')}_RUSTFLAGS`;
  if (!glibc) process.env[rustFlags] = '-C target-feature=-crt-static';
  return {
    cargo: ['zigbuild', '--target', glibc ? `${rust}.${glibc}` : rust],
    compiler: [python, '-m', 'ziglang', 'c++', '-target', zig],
  };
}
