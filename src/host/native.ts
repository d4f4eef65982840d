import fs from 'node:fs';
import path from 'node:path';
import { StanchionError } from '../kernel/errors.js';

const { existsSync } = fs;
const { dlopen } = process;

export const nodeLine = Number.parseInt(process.versions.node, 10);

/** Whether this Node's version is below the given one. */
export function isNodeBefore(line: number, minor: number, patch = 0): boolean {
  const [, ownMinor = 0, ownPatch = 0] = process.versions.node.split('.').map((part) => Number.parseInt(part, 10));
  return (nodeLine - line || ownMinor - minor || ownPatch - patch) < 0;
}

/** The folder of compiled JavaScript, with a trailing separator. */
export const ownCode = path.resolve(__dirname, '..') + path.sep;

/** Whether a script is the application's or a package's, and not Node's or Stanchion's. */
export const isProgram = (file: string): boolean => !file.startsWith('node:') && !file.startsWith(ownCode);

const muslLoader = `/lib/ld-musl-${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}.so.1`;
const glibcLoader = process.arch === 'arm64' ? '/lib/ld-linux-aarch64.so.1' : '/lib64/ld-linux-x86-64.so.2';

function usesMusl(): boolean {
  if (process.platform !== 'linux' || !existsSync(muslLoader)) return false;
  // Either library may be installed beside the other, so ask which one this process has.
  return !existsSync(glibcLoader) || fs.readFileSync('/proc/self/maps', 'latin1').includes('ld-musl-');
}

let folder: string | undefined;

export function binaryFolder(): string {
  const platform = (): string => `${process.platform}-${process.arch}${usesMusl() ? '-musl' : ''}`;
  return (folder ??= path.resolve(ownCode, '../prebuilds', platform()));
}

const SUPPORTED = 'Releases support Node 20.19+, 22.12+, 24 and 26 on Linux x64 and arm64.';
const BUILD = 'To build for this one, install Stanchion from its git URL or run `npm run build` in a clone.';
const TURN_OFF = 'To run with no protection, set STANCHION_MODE=off.';

/** Stanchion's own loader needs this function, which Node 21 and the earlier lines lack. */
export const isNodeTooOld = !('getBuiltinModule' in process);

export const describeHost = (): string => `Node ${process.versions.node} on ${path.basename(binaryFolder())}`;

/** The error for a binary that is missing or does not load. `name` is that of its file. */
export function noBinary(name: string, problem: string, options?: ErrorOptions): StanchionError {
  const mayBuild = !isNodeTooOld && process.platform !== 'win32';
  // No mode lets a program that hashes passwords go without the library that does it.
  const remedies = [SUPPORTED, mayBuild && BUILD, name !== 'crypto.node' && TURN_OFF].filter(Boolean);
  return new StanchionError('ERR_STANCHION_NO_BINARY', [problem, ...remedies].join(' '), options);
}

export function binaryPath(name: string): string {
  const file = path.join(binaryFolder(), name);
  if (existsSync(file)) return file;
  throw noBinary(name, `This copy of Stanchion has no binary for ${describeHost()} (${name} is missing).`);
}

/** Loads NAME.node. It bypasses `require`, so the addon stays out of `require.cache`. */
export function loadNative<Exports>(name: string): Exports {
  const file = binaryPath(`${name}.node`);
  const addon = { exports: {} };
  try {
    dlopen(addon, file);
  } catch (cause) {
    throw noBinary(`${name}.node`, `Cannot load ${file}: ${cause}.`, { cause });
  }
  return addon.exports as Exports;
}
