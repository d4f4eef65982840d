import { publish } from '../../kernel/events.js';
import { type Durations, callbackDurations } from '../../budgets/time/durations.js';
import { later } from '../schedule.js';
import { onceServing } from '../serving.js';
import type { Publisher } from './periodic.js';

/** Tells how long callbacks took since the last `durations` event. */
export function durationsPublisher(budgetMs: number): Publisher {
  let published: Durations = { boundsMs: [], counts: [], sumMs: 0 };
  // Loading the program has a budget of its own, and would otherwise pass for the slowest callback.
  onceServing(() => later(() => (published = callbackDurations())));
  return (leastMs) => {
    const total = callbackDurations();
    const counts = total.counts.map((count, index) => count - (published.counts[index] ?? 0));
    const callbacks = counts.reduce((sum, count) => sum + count, 0);
    const sumMs = total.sumMs - published.sumMs;
    if (callbacks === 0 || sumMs < leastMs) return;
    published = total;
    const message = `${callbacks} callbacks ran`;
    publish('durations', { message, budgetMs, boundsMs: total.boundsMs, counts, sumMs: Number(sumMs.toFixed(3)) });
  };
}
