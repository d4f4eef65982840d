// The programs and libraries that the build, the tests and the checks take from the system: how to tell that each is
// there, and which Debian packages bring it. set-up.mjs installs from this table, and tests skip by it.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

/**
 * @typedef {object} SystemTool
 * @property {string[]} packages
 * @property {() => boolean} isInstalled
 * @property {string} [service] what Debian starts when it installs the package of this name
 */

const POSTGRES = '/usr/lib/postgresql';

/** @param {string} name @param {string[]} [elsewhere] folders to try after those of PATH */
export const findProgram = (name, elsewhere = []) =>
  [...(process.env.PATH ?? '').split(path.delimiter), ...elsewhere]
    .map((folder) => path.resolve(folder, name))
    .find((file) => fs.existsSync(file));

/** Debian keeps database servers out of an ordinary user's PATH. @param {string} name */
export function findServer(name) {
  const versions = fs.existsSync(POSTGRES) ? fs.readdirSync(POSTGRES) : [];
  return findProgram(name, ['/usr/sbin', ...versions.map((version) => path.join(POSTGRES, version, 'bin'))]);
}

/** @param {string} command @param {string[]} args */
export const succeeds = (command, ...args) => spawnSync(command, args, { timeout: 60_000 }).status === 0;
/** @param {string[]} programs */
const has = (...programs) => programs.every((name) => findProgram(name));

/** @type {Record<string, SystemTool>} */
export const SYSTEM_TOOLS = {
  'c++': { packages: ['g++'], isInstalled: () => has('cc', 'c++') },
  // Debian's plain `cargo` is too old. The build that it keeps current for web browsers is not.
  cargo: { packages: ['cargo-web', 'ca-certificates'], isInstalled: () => has('cargo') },

  // For tests.
  chromium: { packages: ['chromium'], isInstalled: () => has('chromium') },
  cmake: { packages: ['cmake', 'make'], isInstalled: () => has('cmake', 'make') },
  fuse: { packages: ['fuse3', 'libfuse3-dev', 'pkg-config'], isInstalled: () => succeeds('pkg-config', 'fuse3') },
  git: { packages: ['git'], isInstalled: () => has('git') },
  ip: { packages: ['iproute2'], isInstalled: () => has('ip') },
  libpq: { packages: ['libpq-dev'], isInstalled: () => fs.existsSync('/usr/include/postgresql/libpq-fe.h') },
  mariadb: { packages: ['mariadb-server-core'], isInstalled: () => Boolean(findServer('mariadbd')) },
  namespaces: { packages: ['util-linux', 'mount'], isInstalled: () => has('unshare', 'nsenter', 'mount') },
  'node-gyp': { packages: ['make', 'python3'], isInstalled: () => has('make', 'python3') },
  oniguruma: { packages: ['libonig-dev', 'pkg-config'], isInstalled: () => succeeds('pkg-config', 'oniguruma') },
  openssl: { packages: ['openssl'], isInstalled: () => has('openssl') },
  postgres: { packages: ['postgresql'], isInstalled: () => Boolean(findServer('initdb')), service: 'postgresql' },
  promtool: { packages: ['prometheus'], isInstalled: () => has('promtool'), service: 'prometheus' },
  ps: { packages: ['procps'], isInstalled: () => has('ps') },
  redis: {
    packages: ['redis-server'],
    isInstalled: () => has(process.env.STANCHION_TEST_REDIS ?? 'redis-server', 'redis-cli'),
    service: 'redis-server',
  },

  // For the checks in .ci.
  'clang-format': { packages: ['clang-format'], isInstalled: () => has('clang-format') },
  patchelf: { packages: ['patchelf'], isInstalled: () => has('patchelf') },
  qemu: {
    packages: ['qemu-user', 'libc6-arm64-cross', 'libstdc++6-arm64-cross'],
    isInstalled: () => has('qemu-aarch64') && fs.existsSync('/usr/aarch64-linux-gnu/lib/libstdc++.so.6'),
  },
  venv: { packages: ['python3-venv'], isInstalled: () => succeeds('python3', '-c', 'import ensurepip, venv') },
};
