/** How long callbacks have taken on this thread. `counts[i]` took at most `boundsMs[i]`, and more than the bound before. */
export interface Durations {
  boundsMs: number[];
  counts: number[];
  sumMs: number;
}

export function callbackDurations(): Durations {
  return { boundsMs: [], counts: [], sumMs: 0 };
}
