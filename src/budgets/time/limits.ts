// The deadlines that apply to the running code. Each is a Limit, whose `purpose` says where it comes from:
// - 'callback' or 'load' is the ambient limit, which the running callback or module load has without asking for it.
//   Inside `withoutTimeout` it is 'none'.
// - 'scope' is one `runWithTimeout`. Scopes nest, and the one that expires first counts.
// - 'imposed' is added to a callback whose request has used too much memory, or too much time over all its callbacks.
// - 'hot-spot' is added to a callback that is found in code which is under attack.
//
// The watchdog thread sees none of these objects, only the deadlines that `publish` writes to shared memory.
import { type Interrupt, Slot } from '../../host/interrupt.js';
import type { Overrun } from '../../kernel/errors.js';
import type { Owner } from '../../kernel/events.js';
import { answerable, inheritedOwner } from '../../requests/owner.js';
import type { Stack } from './frames.js';
import type { Stall } from './stall.js';

/** After this many errors, code is taken to be trying again and again. */
const STOPS_THAT_MEAN_RETRYING = 3;
const WINDOWS_IN_BUDGET = 10;
const LEAST_WINDOW_MS = 5;
/** This gives an imposed limit the smallest window, and the finest sampling. */
const IMPOSED_BUDGET_MS = 20;

/** Why code is being stopped, where that is not the time that its callback has taken. */
export interface Cause {
  /** `caller` and what it called are left out of the error's stack. */
  createError(caller: Function): Overrun;
  /** For the log. */
  facts: object;
}

export class Limit {
  deadline: number;
  /** Errors thrown for this limit so far. */
  stops = 0;
  /** What has been seen since a review first found the present deadline passed. */
  stall: Stall<Limit> | undefined;
  /** The places at which this limit's errors were thrown. */
  culprits: Set<string> | undefined;
  /** When the budget rule last chose this limit's budget. */
  ruledAt = -Infinity;
  /** The request that it chose for. */
  ruledFor: Owner | undefined;
  /** The time that each earlier request had used, and what had been seen of it, when the rule found the callback working for another. */
  usedBy: Map<Owner, { ms: number; stall: Stall<Limit> | undefined }> | undefined;
  /** The requests that have been stopped under this limit. */
  ownersStopped: Set<Owner | undefined> | undefined;
  /** The requests that have been stopped in this callback, under any of its limits. */
  ownersStoppedInCallback: Set<Owner | undefined> | undefined;
  /** The limit of this callback's request as a whole, once that is near. */
  imposed: Limit | undefined;
  /** The limit of the hot spot that this callback was last found at, and when to look for one next. */
  cut: Limit | undefined;
  lookAt = Infinity;
  /** Those two limits hold for this owner's code alone. An imposed one has a cause once it has expired. */
  owner: Owner | undefined;
  cause: Cause | undefined;

  constructor(
    readonly purpose: 'callback' | 'load' | 'scope' | 'imposed' | 'hot-spot' | 'none',
    public start: number,
    public budgetMs: number,
    readonly outer?: Limit,
  ) {
    this.deadline = start + budgetMs;
  }

  /** How long code must itself have run before it may get this limit's error. */
  get windowMs(): number {
    return Math.max(this.budgetMs / WINDOWS_IN_BUDGET, LEAST_WINDOW_MS);
  }

  /** A window takes at least this many sightings, so that a pause between two cannot make short code seem long. */
  get sightingsInWindow(): number {
    return 3;
  }

  /** Whether this limit's error may be thrown into the innermost of these frames. */
  allowsErrorAt(_stack: Stack): boolean {
    return true;
  }

  get isRetrying(): boolean {
    return this.stops >= STOPS_THAT_MEAN_RETRYING;
  }

  /** From when reviews follow the code closely. Code that retries is followed even while its handlers have grace. */
  get watchedFrom(): number {
    return Math.min(this.isRetrying ? this.start : this.deadline, this.lookAt, this.imposed?.watchedFrom ?? Infinity);
  }

  /** Does not charge for `ms` that have passed. */
  refund(ms: number): void {
    this.start += ms;
    this.deadline += ms;
    this.lookAt += ms;
  }
}

/** Forty samples for each budget keep the clock's error small, and cost nothing that can be measured. */
export const samplingPeriod = (budgetMs: number): number => Math.min(Math.max(budgetMs / 40, 1), 100);

export class Limits {
  /** The innermost `runWithTimeout`. */
  scope: Limit | undefined;
  #ambient: Limit | undefined;
  #ambientSerial = -1;
  readonly #state: Interrupt['state'];

  constructor(readonly native: Interrupt) {
    this.#state = native.state;
  }

  /** Call it before reading the running callback's slots. */
  markCallbacks(): void {
    if (this.#state[Slot.Sampling]) this.native.stopSampling();
  }

  /** The addon starts each callback's clock by itself. The object is made only for callbacks that need one. */
  get ambient(): Limit {
    const state = this.#state;
    this.markCallbacks();
    if (this.#ambient && this.#ambientSerial === state[Slot.Serial]) return this.#ambient;
    const limit = new Limit('callback', state[Slot.Start], state[Slot.Budget]);
    limit.lookAt = limit.start + state[Slot.LookAfter];
    return (this.ambient = limit);
  }

  set ambient(limit: Limit) {
    this.#ambient = limit;
    this.#ambientSerial = this.#state[Slot.Serial];
    this.#state[Slot.Deadline] = limit.watchedFrom;
  }

  /** The limit that expires first. */
  get nearest(): Limit {
    const { ambient, nearestScope } = this;
    return nearestScope && nearestScope.deadline <= ambient.deadline ? nearestScope : ambient;
  }

  /** The `runWithTimeout` that expires first. */
  get nearestScope(): Limit | undefined {
    let nearest = this.scope;
    for (let scope = nearest; scope; scope = scope.outer) if (scope.deadline <= nearest!.deadline) nearest = scope;
    return nearest;
  }

  /** Tells the watchdog, after any change to a limit. */
  publish(): void {
    let deadline = Infinity;
    for (let scope = this.scope; scope; scope = scope.outer) deadline = Math.min(deadline, scope.watchedFrom);
    this.#state[Slot.ScopeDeadline] = deadline;
    this.#state[Slot.BeatPeriod] = 0;
    this.#state[Slot.Deadline] = this.ambient.watchedFrom;
  }

  /** Gives the running callback a limit that has yet to expire, for the code in it that works for `owner`. */
  impose(owner: Owner | undefined): Limit {
    const { ambient } = this;
    if (ambient.imposed && ambient.imposed.owner === owner) return ambient.imposed;
    const limit = (ambient.imposed = new Limit('imposed', this.native.now(), IMPOSED_BUDGET_MS));
    limit.deadline = Infinity;
    limit.owner = owner;
    return limit;
  }

  /** Has the running code stopped for what its request has done as a whole. */
  expire(owner: Owner | undefined, cause: Cause): void {
    const limit = this.impose(owner);
    limit.cause = cause;
    limit.deadline = Math.min(limit.deadline, this.native.now());
    this.publish();
    this.native.hurry(samplingPeriod(limit.budgetMs));
    this.native.raiseAlarm();
  }

  /** The imposed limit, if the running code is to be stopped for it. */
  get expiredImposed(): Limit | undefined {
    const { imposed } = this.ambient;
    const isDue = imposed?.cause !== undefined && (imposed.deadline < Infinity || imposed.isRetrying);
    return isDue && imposed.owner === answerable(inheritedOwner()) ? imposed : undefined;
  }
}

let running: Limits | undefined;

/** This thread's limits, or undefined while nothing has needed any. */
export const runningLimits = (): Limits | undefined => running;
export const setRunningLimits = (limits: Limits): Limits => (running = limits);
