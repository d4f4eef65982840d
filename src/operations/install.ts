import fs from 'node:fs';
import type { Settings } from '../config/settings.js';
import { subscribe } from '../kernel/events.js';
import { printable } from '../kernel/printable.js';

const { openSync, writeSync } = fs;

/** Runs first, so that other features' start-up warnings are logged. */
export function installLogging({ log }: Settings): void {
  const file = log === undefined ? undefined : openSync(log, 'a');
  subscribe((event) => {
    writeSync(2, `stanchion: ${event.type}: ${printable(event.message)}\n`);
    if (file !== undefined) writeSync(file, `${JSON.stringify(event)}\n`);
  });
}

export function installOperations(_settings: Settings): void {}
