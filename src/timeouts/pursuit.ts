// Stops a request whose fault is spread over many short callbacks, none of which would ever be struck for itself. The
// error comes where the request's code keeps coming back: at a loop that goes on from one callback to the next, or at
// a function that is the first to be entered in each.
import { Slot, interrupt } from '../host/interrupt.js';
import { installedName } from '../host/package-name.js';
import type { Owner } from '../kernel/events.js';
import { inheritedOwner } from '../requests/owner.js';
import type { LoopRecord } from './checkpoints/realm.js';
import { type Stack, placeOf } from './frames.js';
import type { Cause } from './limits.js';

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
    return count >= (installedName(top.file) === undefined ? CALLBACKS_IN_PROGRAM : CALLBACKS_IN_PACKAGE);
  }
}

const pursuits = new Map<Owner, Pursuit>();

export function pursue(owner: Owner, cause: Cause): void {
  const known = pursuits.get(owner);
  if (known) known.cause = cause;
  else pursuits.set(owner, new Pursuit(cause));
  interrupt().stopSampling();
  interrupt().state[Slot.Pursuing] = 1;
}

export function endPursuit(owner: Owner): void {
  pursuits.delete(owner);
  interrupt().state[Slot.Pursuing] = Number(pursuits.size > 0);
}

/** The pursuit of the request that the running code works for, even if that has been answered. */
export function currentPursuit(): Pursuit | undefined {
  const owner = pursuits.size > 0 ? inheritedOwner() : undefined;
  return owner && pursuits.get(owner);
}
