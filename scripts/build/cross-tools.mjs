import fs from 'node:fs';
import path from 'node:path';
import { libstdcxxFlags } from './cross-libstdcxx.mjs';
import { NEWEST } from './symbol-versions.mjs';
import { root, run } from './tools.mjs';

/** @typedef {{ name: string, arch: string, cpu: string, rust: string, zig: string, glibc?: string }} Platform */

const { GLIBC } = NEWEST;
const TOOLS = ['ziglang==0.17.1', 'cargo-zigbuild==0.24.1'];

/** The platforms that a release carries binaries for, by the name of their folder in prebuilds/. @type {Platform[]} */
export const PLATFORMS = Object.entries({ x64: 'x86_64', arm64: 'aarch64' }).flatMap(([arch, cpu]) => [
  {
    name: `linux-${arch}`,
    arch,
    cpu,
    rust: `${cpu}-unknown-linux-gnu`,
    zig: `${cpu}-linux-gnu.${GLIBC}`,
    glibc: GLIBC,
  },
  { name: `linux-${arch}-musl`, arch, cpu, rust: `${cpu}-unknown-linux-musl`, zig: `${cpu}-linux-musl` },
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
 * Fetches what cargo needs to cross-build, and sets this process's environment for it.
 * @param {Platform} platform @returns {string[]} cargo's subcommand and target, for `buildCrates`
 */
export function crossCargo({ rust, glibc }) {
  const programs = installZig();
  run('rustup', ['--quiet', 'target', 'add', rust]);
  if (!process.env.PATH?.startsWith(programs)) process.env.PATH = `${programs}${path.delimiter}${process.env.PATH}`;
  process.env.CARGO_ZIGBUILD_PYTHON_PATH = path.join(programs, 'python');
  // Rust links musl statically by default, and then cannot make a shared library.
  const rustFlags = `CARGO_TARGET_${rust.toUpperCase().replaceAll('-', '_')}_RUSTFLAGS`;
  if (!glibc) process.env[rustFlags] = '-C target-feature=-crt-static';
  return ['zigbuild', '--target', glibc ? `${rust}.${glibc}` : rust];
}

/** The C++ compiler, for `buildInterrupt`. It is `zig cc`, since `zig c++` brings libc++. @param {Platform} platform */
export function crossCompiler({ cpu, zig, glibc }) {
  const zigCc = [path.join(installZig(), 'python'), '-m', 'ziglang', 'cc', '-target', zig];
  // Warnings are the ordinary build's job. Here clang would only complain about a cast in Node's own macro.
  return [...zigCc, '-w', ...libstdcxxFlags(cpu, glibc !== undefined)];
}
