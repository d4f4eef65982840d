import fs from 'node:fs';
import { ownCode } from './host/native.js';
import { installedName } from './identity/package-folders.js';
import { readLineage } from './permissions/inheritance.js';

const PACKAGE_MANAGERS = new Set(['npm', 'pnpm', 'yarn', 'corepack']);

/**
 * Whether this process only starts the program, which then gets a preload in NODE_OPTIONS in turn. A package cannot use
 * a launcher to get out.
 */
export function isLauncher(): boolean {
  const entry = process.argv[1];
  if (readLineage()?.starter !== undefined) return false;
  if (process.execArgv.includes('--test') && !/isolation[= ]none/.test(process.execArgv.join(' '))) return true;
  if (!entry || !fs.existsSync(entry)) return false;
  const file = fs.realpathSync(entry);
  return (
    file.startsWith(ownCode) ||
    PACKAGE_MANAGERS.has(installedName(file) ?? '') ||
    /[\\/](yarn[\d.-]*|pnpm)\.c?js$/.test(file)
  );
}
