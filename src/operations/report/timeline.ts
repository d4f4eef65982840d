const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** Each divides the next, so that steps merge exactly. After these, each is twice the last. */
const STEPS_MS = [1000, 5000, 15_000, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY];
const MAX_STEPS = 72;

/** Counts over time, in steps that widen as the log's span grows. Times may come in any order. */
export class Timeline {
  stepMs = STEPS_MS[0]!;
  first = Infinity;
  last = -Infinity;
  #counts = new Map<number, number>();

  /** A count of 0 only widens the span. */
  add(time: number, count: number): void {
    this.first = Math.min(this.first, time);
    this.last = Math.max(this.last, time);
    while (this.#startOf(this.last) - this.#startOf(this.first) >= MAX_STEPS * this.stepMs) this.#widen();
    if (count > 0) this.#count(time, count);
  }

  steps(): { start: number; count: number }[] {
    const steps = [];
    for (let start = this.#startOf(this.first); start <= this.last; start += this.stepMs) {
      steps.push({ start, count: this.#counts.get(start) ?? 0 });
    }
    return steps;
  }

  #startOf(time: number): number {
    return Math.floor(time / this.stepMs) * this.stepMs;
  }

  #count(time: number, count: number): void {
    const start = this.#startOf(time);
    this.#counts.set(start, (this.#counts.get(start) ?? 0) + count);
  }

  #widen(): void {
    this.stepMs = STEPS_MS.find((step) => step > this.stepMs) ?? this.stepMs * 2;
    const narrow = this.#counts;
    this.#counts = new Map();
    for (const [start, count] of narrow) this.#count(start, count);
  }
}
