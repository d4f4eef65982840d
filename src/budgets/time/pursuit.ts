// Stops a request whose fault is spread over many short callbacks, such as an `await` loop that fills memory. None of
// those callbacks is long enough to be stopped for itself. So the request is pursued: every callback starts with the
// alarm raised, which slows the whole server a little, and the checkpoints that this request meets are noted.
//
// The error is thrown where its code keeps coming back: at a loop that goes on from one callback to the next, or at a
// function that is the first to be entered in each. If no such place shows up in time, the request is failed directly.
import { Pursued, Slot, interrupt } from '../../host/interrupt.js';
import { isInstalled } from '../../identity/packages.js';
import type { Overrun } from '../../kernel/errors.js';
import type { Owner } from '../../kernel/events.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { containGuardError } from '../../requests/containment.js';
import { inheritedOwner, isOpen, runUnder } from '../../requests/owner.js';
import type { LoopRecord } from './checkpoints/realm.js';
import { type Stack, placeOf } from './frames.js';
import { type Cause, runningLimits } from './limits.js';
import { reportOverrun } from './report.js';

/** In how many callbacks a place must be seen. A package's may be the middle of one operation, so it comes later. */
const CALLBACKS_IN_PROGRAM = 2;
const CALLBACKS_IN_PACKAGE = 5;

export class Pursuit {
  readonly #sightings = new Map<LoopRecord | string, { count: number; serial: number }>();
  #enteredIn = -1;

  constructor(public cause: Cause) {}

  /** Notes a checkpoint, which is a function's entry if it has no loop. True if the error is to be thrown there. */
  isDueAt(stack: Stack, loop: LoopRecord | undefined): boolean {
    const serial = interrupt().state[Slot.Serial];
    const [top] = stack.frames;
    if (!top || (!loop && this.#enteredIn === serial)) return false;
    if (!loop) this.#enteredIn = serial;
    const place = loop ?? placeOf(stack);
    const seen = this.#sightings.get(place);
    if (seen?.serial === serial) return false;
    const count = (seen?.count ?? 0) + 1;
    this.#sightings.set(place, { count, serial });
    return count >= (!isInstalled(top.file) ? CALLBACKS_IN_PROGRAM : CALLBACKS_IN_PACKAGE);
  }
}

const pursuits = new Map<Owner, Pursuit>();

function pursue(owner: Owner, cause: Cause): void {
  const known = pursuits.get(owner);
  if (known) known.cause = cause;
  else pursuits.set(owner, new Pursuit(cause));
  interrupt().stopSampling();
  interrupt().state[Slot.Pursuing] |= Pursued.Request;
}

function endPursuit(owner: Owner): void {
  pursuits.delete(owner);
  if (pursuits.size === 0) interrupt().state[Slot.Pursuing] &= ~Pursued.Request;
}

/** The pursuit of the request that the running code works for, even if that has been answered. */
export function currentPursuit(): Pursuit | undefined {
  const owner = pursuits.size > 0 ? inheritedOwner() : undefined;
  return owner && pursuits.get(owner);
}

/** The time that the error has to reach the program, before its request is failed for it. */
const DELIVERY_MS = 250;

const { clearInterval, setImmediate, setTimeout } = globalThis;
const soon = Promise.prototype.then.bind(Promise.resolve());

/** Only a request's first error is a strike against its client. */
const hasHadError = hiddenField<true>();

export interface Stop {
  /** Absent for code that has none, which can be stopped only in the running callback. */
  owner: Owner | undefined;
  cause: Cause;
  /** The error to fail the request with, if none of its code can be found running. */
  unthrown: Overrun;
  isRunning: boolean;
  /** The intervals that the code was seen in. They are cleared, since they would go on after the request has failed. */
  intervals: Iterable<NodeJS.Timeout>;
  /** Runs in a callback of its own. `deliver` reports the error, unless one has been thrown, and gives it. */
  followUp?: (deliver: () => Overrun, wasThrown: boolean) => void;
}

/**
 * One error on its way to an owner. A timer keeps this object for a while, and an error can keep alive all that the
 * stopped code held, through the frames of its stack. So this lets go of each error as soon as it can.
 */
class Delivery implements Cause {
  readonly facts: Cause['facts'];
  hasThrown = false;
  /** Absent once it has been thrown and the sources have been stopped. */
  #error: Overrun | undefined;
  #areSourcesStopped = false;

  constructor(
    readonly owner: Owner | undefined,
    readonly cause: Cause,
    unthrown: Overrun,
  ) {
    this.facts = { ...cause.facts };
    this.#error = unthrown;
  }

  #noteThrown(): void {
    const { owner } = this;
    this.hasThrown = true;
    if (!owner) return;
    if (hasHadError.get(owner)) Object.assign(this.facts, { repeat: true });
    hasHadError.set(owner, true);
  }

  readonly createError = (caller: Function): Overrun => {
    this.#noteThrown();
    if (this.owner) endPursuit(this.owner);
    const error = this.cause.createError(caller);
    this.#error = this.#areSourcesStopped ? undefined : error;
    return error;
  };

  readonly #deliver = (): Overrun => {
    if (this.hasThrown) return this.#error!;
    this.#noteThrown();
    reportOverrun(this.#error!, this.owner, this.facts);
    return this.#error!;
  };

  stopSources(intervals: Stop['intervals'], followUp: Stop['followUp']): void {
    followUp?.(this.#deliver, this.hasThrown);
    for (const interval of intervals) {
      clearInterval(interval);
      if (!this.hasThrown) containGuardError(this.#deliver(), this.owner);
    }
    this.#areSourcesStopped = true;
    if (this.hasThrown) this.#error = undefined;
    if (this.owner) setTimeout(() => this.#failIfStillWaiting(this.owner!), DELIVERY_MS).unref();
  }

  #failIfStillWaiting(owner: Owner): void {
    if (pursuits.get(owner)?.cause === this) endPursuit(owner);
    if (!this.hasThrown && (owner.kind === 'connection' || isOpen(owner))) containGuardError(this.#deliver(), owner);
  }
}

/** Gets the error to the owner's code wherever that runs next, or else fails its request. */
export function stopOwner({ owner, cause, unthrown, isRunning, intervals, followUp }: Stop): void {
  const delivery = new Delivery(owner, cause, unthrown);
  if (isRunning) runningLimits()!.expire(owner, delivery);
  if (owner) pursue(owner, delivery);
  // An interrupt may have stopped Node in the middle of changing its timers, so they are touched from a microtask.
  soon(() => void runUnder(null, setImmediate, undefined, [() => delivery.stopSources(intervals, followUp)]));
}
