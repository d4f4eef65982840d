import fs from 'node:fs';
import { ownCode } from './host/native.js';
import { entryScript } from './host/pm2.js';
import { installedName } from './identity/package-folders.js';
import { StanchionError } from './kernel/errors.js';
import { LEARN_VARIABLE, readLineage } from './permissions/inheritance.js';

const PACKAGE_MANAGERS = new Set(['npm', 'pnpm', 'yarn', 'corepack']);

/** pm2's commands and its daemon. Its other scripts, such as that of `pm2 serve`, are programs. */
const PM2 = /[\\/]node_modules[\\/]pm2[\\/](bin[\\/][\w-]+|lib[\\/]Daemon\.js)$/;

/** The daemon would outlive `learn`, and go on running the app with nothing denied. */
function refuseDaemonWhileLearning(file: string): void {
  if (!process.env[LEARN_VARIABLE] || !/(pm2|Daemon\.js)$/.test(file)) return;
  const remedy = 'Use pm2-runtime, which stays in the foreground: stanchion learn -- pm2-runtime ecosystem.config.cjs';
  throw new StanchionError('ERR_STANCHION_PM2', `pm2 would keep the app running after learn ends. ${remedy}`);
}

/**
 * Whether this process only starts the program, which then gets a preload in NODE_OPTIONS in turn. A package cannot use
 * a launcher to get out.
 */
export function isLauncher(): boolean {
  const entry = entryScript();
  if (readLineage()?.starter !== undefined) return false;
  if (process.execArgv.includes('--test') && !/isolation[= ]none/.test(process.execArgv.join(' '))) return true;
  if (!entry || !fs.existsSync(entry)) return false;
  const file = fs.realpathSync(entry);
  if (PM2.test(file)) return (refuseDaemonWhileLearning(file), true);
  return (
    file.startsWith(ownCode) ||
    PACKAGE_MANAGERS.has(installedName(file) ?? '') ||
    /[\\/](yarn[\d.-]*|pnpm)\.c?js$/.test(file)
  );
}

export const isPm2Command = (entry: string): boolean => fs.existsSync(entry) && PM2.test(fs.realpathSync(entry));
