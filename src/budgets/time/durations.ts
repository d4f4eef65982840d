import { runningLimits } from './limits.js';
import { timeCallbacks } from './watchdog.js';

// Only programs that log or export durations load this file, and only they pay for the clock.
timeCallbacks();

/** How long callbacks have taken on this thread. `counts[i]` took at most `boundsMs[i]`, and more than the bound before. */
export interface Durations {
  boundsMs: number[];
  counts: number[];
  sumMs: number;
}

export function callbackDurations(): Durations {
  const cells = [...(runningLimits()?.native.durations ?? [0])];
  const sumMs = cells.pop()!;
  return { boundsMs: cells.map((_, bucket) => 2 ** bucket / 16), counts: cells, sumMs };
}
