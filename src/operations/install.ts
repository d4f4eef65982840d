import type { Settings } from '../config/settings.js';
import { TerminalLog } from './log/terminal.js';
import { subscribeSafely } from './schedule.js';

/** Runs first, so that other features' start-up warnings are logged. */
export function installLogging({ log, callbackMs }: Settings): void {
  const logs: Pick<TerminalLog, 'record' | 'flush'>[] = [new TerminalLog()];
  const atExit: (() => void)[] = [];
  if (log !== undefined) {
    const { FileLog } = require('./log/file.js') as typeof import('./log/file.js');
    const { publishDurations } = require('./log/durations.js') as typeof import('./log/durations.js');
    logs.unshift(new FileLog(log));
    atExit.push(publishDurations(callbackMs));
  }
  let exiting = false;
  for (const sink of logs) {
    const retry = subscribeSafely((event) => {
      sink.record(event);
      // The program's own exit listeners run after ours, and no timer follows them.
      if (exiting) sink.flush();
    });
    atExit.push(retry, () => sink.flush());
  }
  process.on('exit', () => {
    atExit.forEach((step) => step());
    exiting = true;
  });
}

export function installOperations(_settings: Settings): void {}
