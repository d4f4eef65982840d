import { publish } from '../../kernel/events.js';
import { type Durations, callbackDurations } from '../../timeouts/durations.js';
import { after, later, now } from '../schedule.js';
import { onceServing } from '../serving.js';

const FIRST_MS = 2000;
const LONGEST_MS = 60_000;
/** Less work than this waits for the next turn, so that an idle process writes next to nothing. */
const WORTH_A_LINE_MS = 20;

/**
 * Publishes how long callbacks took since the last `durations` event. A signal ends a process without notice,
 * so the first events come early. Returns a function that publishes the rest.
 */
export function publishDurations(budgetMs: number): () => void {
  let published: Durations = { boundsMs: [], counts: [], sumMs: 0 };
  const publishNew = (leastMs: number): void => {
    const total = callbackDurations();
    const counts = total.counts.map((count, index) => count - (published.counts[index] ?? 0));
    const callbacks = counts.reduce((sum, count) => sum + count, 0);
    const sumMs = total.sumMs - published.sumMs;
    if (callbacks === 0 || sumMs < leastMs) return;
    published = total;
    const message = `${callbacks} callbacks ran`;
    publish('durations', { message, budgetMs, boundsMs: total.boundsMs, counts, sumMs: Number(sumMs.toFixed(3)) });
  };
  let serving = false;
  const repeat = (ms: number): void =>
    after(ms, () => {
      // A server may take a while to listen. What has not after a minute is taken for no server.
      if (serving || now() >= LONGEST_MS) publishNew(WORTH_A_LINE_MS);
      repeat(Math.min(ms * 2, LONGEST_MS));
    });
  repeat(FIRST_MS);
  // Loading the program has a budget of its own, and would otherwise pass for the slowest callback.
  onceServing(() =>
    later(() => {
      published = callbackDurations();
      serving = true;
    }),
  );
  return () => publishNew(0);
}
