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

export function binaryPath(name: string): string {
  const file = path.join(binaryFolder(), name);
  if (existsSync(file)) return file;
  throw new StanchionError(
    'ERR_STANCHION_NO_BINARY',
    `This copy of Stanchion has no ${name} for ${path.basename(binaryFolder())}. ` +
      'Run `npm run build` in a clone under this Node, or install Stanchion from its git URL.',
  );
}

/** Loads NAME.node. It bypasses `require`, so the addon stays out of `require.cache`. */
export function loadNative<Exports>(name: string): Exports {
  const file = binaryPath(`${name}.node`);
  const addon = { exports: {} };
  try {
    dlopen(addon, file);
  } catch (cause) {
    const remedy = 'Run `npm run build` in a clone under this Node.';
    throw new StanchionError('ERR_STANCHION_NO_BINARY', `Cannot load ${file}: ${cause}. ${remedy}`, { cause });
  }
  return addon.exports as Exports;
}
