import { type Fields, amountOf, itemsOf } from './fields.js';

const MAX_BUCKETS = 200;
const LEAST_CALLBACKS = 1000;
const SHARE = 0.9999;
export const HEADROOM = 4;
/** Below this, a garbage collection or a cold function can use up the budget. */
const FLOOR_MS = 50;
/** Also the guess for a memory error, which logs no time. */
const SHORTEST_CUT_MS = 2;

export interface Bucket {
  /** Infinity for the last. */
  boundMs: number;
  count: number;
}

export interface Advice {
  budgetMs: number | undefined;
  /** How the figure came about, or why there is none. */
  reasons: string[];
}

export const formatCount = (count: number): string => Math.round(count).toLocaleString('en-US');

/** As stanchion.json takes it. */
export function formatDuration(ms: number): string {
  const units = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000 });
  const [unit, size] = units.find(([, length]) => ms % length === 0) ?? (ms >= 1000 ? ['s', 1000] : ['ms', 1]);
  return `${Number((ms / size).toPrecision(3))}${unit}`;
}

/** The line for stanchion.json. */
export const settingFor = (section: string, key: string, ms: number): string =>
  `"${section}": { "${key}": "${formatDuration(ms)}" }`;

function roundUp(ms: number): number {
  const decade = 10 ** Math.floor(Math.log10(ms));
  return [1, 2, 5, 10].find((factor) => factor * decade >= ms)! * decade;
}

export const withHeadroom = (ms: number, floorMs: number): number => roundUp(Math.max(floorMs, ms * HEADROOM));

/** The durations of callbacks in a whole log, and the budget that they suggest. */
export class DurationHistogram {
  /** The default budget that the last `durations` event names. */
  currentMs: number | undefined;
  readonly #counts = new Map<number, number>();
  /** Callbacks that were cut short at a hot spot, by the bound of the bucket that the call alone would be in. */
  readonly #cuts = new Map<number, number>();

  add(event: Fields): void {
    const bounds = itemsOf(event.boundsMs);
    this.currentMs = amountOf(event.budgetMs) || undefined;
    for (const [at, count] of itemsOf(event.counts).entries()) {
      // JSON writes Infinity as null.
      const boundMs = amountOf(bounds[at]) || Infinity;
      if (this.#counts.size >= MAX_BUCKETS && !this.#counts.has(boundMs)) continue;
      this.#counts.set(boundMs, (this.#counts.get(boundMs) ?? 0) + amountOf(count));
    }
  }

  noteCut(elapsedMs: number, count: number): void {
    const boundMs = 2 ** Math.ceil(Math.log2(Math.max(elapsedMs, SHORTEST_CUT_MS)));
    this.#cuts.set(boundMs, (this.#cuts.get(boundMs) ?? 0) + count);
  }

  /** From the first bucket that holds a callback to the last. */
  buckets(): Bucket[] {
    const all = Array.from(this.#counts, ([boundMs, count]) => ({ boundMs, count })).sort(
      (a, b) => a.boundMs - b.boundMs,
    );
    const filled = ({ count }: Bucket): boolean => count > 0;
    return all.slice(all.findIndex(filled), all.findLastIndex(filled) + 1);
  }

  /**
   * `timedOut` callbacks ran over a budget of at least `smallestBudgetMs`. They are left out, slowest first:
   * otherwise an attack would argue for a larger budget.
   */
  advise(timedOut: number, smallestBudgetMs: number): Advice {
    const buckets = this.buckets();
    const cutShort = this.#removeCuts(buckets);
    let leftOut = 0;
    for (const bucket of buckets.toReversed()) {
      const removed = bucket.boundMs >= smallestBudgetMs ? Math.min(bucket.count, timedOut - leftOut) : 0;
      bucket.count -= removed;
      leftOut += removed;
    }
    const total = buckets.reduce((sum, { count }) => sum + count, 0);
    if (total < LEAST_CALLBACKS) {
      const need = `A suggestion needs ${formatCount(LEAST_CALLBACKS)} callbacks, and the log has ${formatCount(total)}.`;
      return { budgetMs: undefined, reasons: [`${need} Run with --log under real traffic.`] };
    }
    let seen = 0;
    const { boundMs } = buckets.find(({ count }) => (seen += count) >= total * SHARE)!;
    if (boundMs === Infinity) {
      return { budgetMs: undefined, reasons: ['Too many callbacks took longer than the histogram measures.'] };
    }
    const budgetMs = withHeadroom(boundMs, FLOOR_MS);
    const slower = buckets.reduce((sum, bucket) => sum + (bucket.boundMs > budgetMs ? bucket.count : 0), 0);
    const reasons = [
      `99.99% of ${formatCount(total)} callbacks took at most ${formatDuration(boundMs)}. ` +
        `The suggestion is ${HEADROOM} times that, rounded up, and at least ${formatDuration(FLOOR_MS)}.`,
      slower > 0 ? `Up to ${formatCount(slower)} of them would have timed out.` : 'None of them would have timed out.',
    ];
    if (leftOut > 0) {
      reasons.push(
        `Left out: ${formatCount(leftOut)} that did time out. Give a route or package with honest slow work its own budget.`,
      );
    }
    if (cutShort > 0) reasons.push(`Left out: ${formatCount(cutShort)} that were cut short at a hot spot.`);
    return { budgetMs, reasons };
  }

  /** An attack's many short callbacks would hide the slowest honest ones in the last 0.01%, or pass for them. */
  #removeCuts(buckets: Bucket[]): number {
    let total = 0;
    for (const [boundMs, count] of this.#cuts) {
      let left = count;
      // Failing the request takes time too, which can put its callback in a later bucket.
      for (const bucket of buckets.filter((each) => each.boundMs >= boundMs && each.boundMs <= boundMs * 4)) {
        const removed = Math.min(bucket.count, left);
        bucket.count -= removed;
        left -= removed;
        total += removed;
      }
    }
    return total;
  }
}
