// Runs the program as plain Node would: under `--mode off`, and under `--mode audit` where there is no binary.
import { writeSync } from 'node:fs';
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';
import { activate } from './config/active.js';
import { ANNOUNCED_VARIABLE, INHERITED_MODE, type Settings, withNothingOn } from './config/settings.js';
import { describeHost } from './host/native.js';
import { appendToPm2Log } from './host/pm2.js';
import { isMainThread, withoutPreload } from './host/thread.js';

function announce(mode: Settings['mode']): void {
  const line =
    mode === 'off'
      ? 'The mode is off, so this program runs with no protection. [STANCHION_OFF]'
      : `There is no usable binary for ${describeHost()}, so this program runs with nothing audited. ` +
        'Run `stanchion doctor` for the cause. [STANCHION_NO_BINARY]';
  try {
    const text = `stanchion: warning: ${line}\n`;
    if (!appendToPm2Log(text)) writeSync(2, text);
  } catch {
    // A full or closed stderr is no reason to stop the program.
  }
}

export function runUnprotected(settings: Settings): void {
  activate(withNothingOn(settings));
  if (isMainThread && process.env[ANNOUNCED_VARIABLE] !== settings.mode) announce(settings.mode);
  // A child that gets the preload from NODE_OPTIONS may start in a folder with another config file, or with none.
  process.env.STANCHION_MODE = process.env[ANNOUNCED_VARIABLE] = settings.mode;
  process.execArgv = withoutPreload(process.execArgv);
  setEnvironmentData(INHERITED_MODE, settings.mode);
}

/** Gives a Worker the mode of the thread that started it, if that one runs with no protection. */
export function followParentThread(): void {
  const mode = getEnvironmentData(INHERITED_MODE);
  if (mode) process.env.STANCHION_MODE = mode as string;
}
