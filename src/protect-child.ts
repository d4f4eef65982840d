// Protects a Node process that a program under permissions started.
import fs from 'node:fs';
import { exitOnUserError } from './kernel/user-error.js';
import { readSettings } from './config/settings.js';
import { ownCode } from './host/native.js';
import { installedName } from './host/package-name.js';
import { protect } from './protect.js';
import { readLineage } from './permissions/inheritance.js';

const PACKAGE_MANAGERS = new Set(['npm', 'pnpm', 'yarn', 'corepack']);

/** These only start the program, which then gets this preload in turn. A package cannot use them to get out. */
function isLauncher(): boolean {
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

try {
  if (!isLauncher()) {
    const settings = readSettings();
    // A tool that the program starts is no server, and may work for as long as it likes.
    const flags = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`;
    const wantsTimeouts = flags.includes(`${ownCode}register`) || /stanchion\/(dist\/)?register/.test(flags);
    protect(wantsTimeouts ? settings : { ...settings, callbackMs: Infinity, taskMs: Infinity, startupMs: Infinity });
  }
} catch (error) {
  exitOnUserError(error);
}
