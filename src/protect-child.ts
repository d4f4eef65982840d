// Protects a Node process that a program under permissions started.
import { exitOnUserError } from './kernel/user-error.js';
import { readSettings } from './config/settings.js';
import { ownCode } from './host/native.js';
import { adoptPm2Environment } from './host/pm2.js';
import { isLauncher } from './launchers.js';
import { start } from './preload.js';

try {
  adoptPm2Environment();
  if (!isLauncher()) {
    const settings = readSettings();
    // A tool that the program starts is no server, and may work for as long as it likes.
    const flags = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`;
    const wantsTimeouts = flags.includes(`${ownCode}register`) || /stanchion\/(dist\/)?register/.test(flags);
    start(wantsTimeouts ? settings : { ...settings, callbackMs: Infinity, taskMs: Infinity, startupMs: Infinity });
  }
} catch (error) {
  exitOnUserError(error);
}
