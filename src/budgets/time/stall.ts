// Finds out which code is the cause of a stall, meaning a run past a deadline. Whatever is running at the deadline is
// often innocent, such as a library that was called a microsecond ago. So a Stall gathers samples of the stack from
// then on, and measures how long each loop and call has itself been seen. culprits.ts judges those measures.
//
// They are given in windows: a window is a tenth of the budget, and at least 5 ms. A beat is one of the watchdog's
// samples.
import type { LoopRecord } from './checkpoints/realm.js';
import type { Frame, Stack } from './frames.js';

/** A loop whose one turn took this long needs no more sightings, which would each be as late again. */
const LONG_TURN_MS = 50;
/** Beats come this often, unless their reviews would then take more than their share of the time. */
const BEATS_IN_WINDOW = 16;
const OWN_TIME_PER_REVIEW_TIME = 8;
const LONGEST_BEAT_MS = 10;
/** A stall that has lasted this many windows with no stop is probably a chain of steps too short to be sampled. */
const ELUSIVE_AFTER = 2;
const WINDOWS_TO_MEET_A_CHECKPOINT = 0.5;

/** What a stall reads of the limit that has expired. */
type Expired = Record<Measure, number> & { purpose: string; isRetrying: boolean };
type Measure = 'start' | 'stops' | 'windowMs' | 'sightingsInWindow';

interface Tally {
  seenAt: number;
  ms: number;
}

interface LoopNotes extends Tally {
  stall: Stall;
  /** The limit's stops when the loop was first seen. */
  stops: number;
}

export class Stall<Limit extends Expired = Expired> {
  readonly windowMs: number;
  /** When a checkpoint last asked for a review. */
  #checkedAt = -Infinity;
  /** The calls that every sample has held since each was first seen. */
  #present = new Map<string, Tally>();
  /** The calls that have been found innermost, with or without others in between. */
  readonly #recurring = new Map<string, Tally>();
  #stuck: (Tally & { site: string }) | undefined;
  /** How often the forced overflow has been tried. */
  overflowAttempts = 0;
  /** The frames of the latest sample. */
  frames: Frame[] = [];
  #beforeAlarm: Map<string, number> | undefined;
  readonly #began: number;
  #now: number;
  /** The time that reviews have taken. Where they are slow, it would make a short loop seem long. */
  #reviewMs = 0;
  #reviewBegan = 0;

  constructor(
    readonly limit: Limit,
    now: number,
  ) {
    this.windowMs = limit.windowMs;
    this.#began = this.#now = now - limit.start;
  }

  get isElusive(): boolean {
    return this.#now - this.#began > ELUSIVE_AFTER * this.windowMs;
  }

  #count(tally: Tally | undefined): Tally {
    if (!tally) return { seenAt: this.#now, ms: 0 };
    tally.ms += Math.min(this.#now - tally.seenAt, this.windowMs / this.limit.sightingsInWindow);
    tally.seenAt = this.#now;
    return tally;
  }

  beginReview(now: number): void {
    this.#reviewBegan = now;
    // The limit's start moves on by the time that other code has had, so this counts only the limit's own.
    this.#now = Math.max(now - this.limit.start - this.#reviewMs, this.#now);
  }

  endReview(now: number): void {
    this.#reviewMs += now - this.#reviewBegan;
  }

  /** How long the watchdog should leave the code alone between samples. Code that retries is followed closely. */
  get beatMs(): number {
    if (this.limit.isRetrying) return 0;
    const isCostly = this.#reviewMs * OWN_TIME_PER_REVIEW_TIME > this.#now - this.#began;
    return Math.min(this.windowMs / (isCostly ? this.limit.sightingsInWindow + 1 : BEATS_IN_WINDOW), LONGEST_BEAT_MS);
  }

  /** `depth` is the address of the native stack, which only an interrupt gives. */
  sample({ frames }: Stack, depth: number | undefined): void {
    const present = new Map<string, Tally>();
    for (const { call } of frames) present.set(call, this.#count(this.#present.get(call)));
    this.#present = present;
    this.frames = frames;
    const [top] = frames;
    if (top) this.#recurring.set(top.call, this.#count(this.#recurring.get(top.call)));

    if (depth === undefined) this.#checkedAt = this.#now;
    const site = `${depth} ${top?.call}`;
    if (depth !== undefined && this.#stuck?.site === site) this.#count(this.#stuck);
    else this.#stuck = { site, seenAt: this.#now, ms: 0 };
  }

  /** How long this very run of a loop has been seen turning. */
  turningFor(record: LoopRecord): number {
    const notes = record.notes as LoopNotes | undefined;
    if (notes?.stall !== this) {
      const stops = notes?.stall.limit === this.limit ? notes.stops : this.limit.stops;
      record.notes = { stall: this, stops, seenAt: this.#now, ms: 0 } satisfies LoopNotes;
      return 0;
    }
    if (this.#now - notes.seenAt > LONG_TURN_MS) {
      notes.ms += this.#now - notes.seenAt;
      notes.seenAt = this.#now;
    }
    return this.#count(notes).ms / this.windowMs;
  }

  /** Whether an error has been thrown since `turningFor` first saw this run of the loop. */
  hasOutlivedError(record: LoopRecord): boolean {
    return (record.notes as LoopNotes).stops < this.limit.stops;
  }

  /** How long a call has been on the stack without a break. */
  presentFor({ call }: Frame): number {
    return (this.#present.get(call)?.ms ?? 0) / this.windowMs;
  }

  /** For how long a call has kept coming back as the innermost. */
  recurringFor({ call }: Frame): number {
    return (this.#recurring.get(call)?.ms ?? 0) / this.windowMs;
  }

  /** How long the code has stayed in one regexp, built-in or loop with no checkpoint. */
  get stuckFor(): number {
    return (this.#stuck?.ms ?? 0) / this.windowMs;
  }

  /** Samples from before the alarm was raised say nothing of checkpoints, which are the safer place for the error. */
  awaitCheckpoints(): void {
    this.#checkedAt = this.#now;
    this.#beforeAlarm = new Map([...this.#present].map(([call, { ms }]) => [call, ms]));
  }

  /** How long a call had been on the stack by then. */
  presentBeforeAlarm({ call }: Frame): number {
    return (this.#beforeAlarm?.get(call) ?? 0) / this.windowMs;
  }

  get isAwaitingCheckpoints(): boolean {
    return this.limit.purpose === 'imposed' && this.uncheckedFor < WINDOWS_TO_MEET_A_CHECKPOINT;
  }

  /** How long it is since a checkpoint was met. */
  get uncheckedFor(): number {
    return (this.#now - this.#checkedAt) / this.windowMs;
  }
}
