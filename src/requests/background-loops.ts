// Tells a background loop that a request happened to start from one-off work after its reply. If a crash in such a loop
// were contained, the loop would never run again and nobody would restart it. So that crash ends the process.
//
// The sign of a loop is that an answered request keeps waiting for one timer after another. A wait that is longer than
// the one before is not counted, since that is how a retry backs off. Nor is a timer that is cleared before it fires.
import type { Layer } from '../host/wrap.js';
import type { Owner } from '../kernel/events.js';
import { hiddenField } from '../kernel/hidden-field.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { inheritedOwner, isOpen } from './owner.js';

const ROUNDS_OF_A_LOOP = 3;

const waits = hiddenField<{ rounds: number; delay: number }>();

export const runsLoop = (owner: Owner): boolean => (waits.get(owner)?.rounds ?? 0) >= ROUNDS_OF_A_LOOP;

/** Call it as a timer is set. If that may be a round of a loop, it gives a function to call when the timer fires. */
function beginRound(given: unknown): (() => void) | undefined {
  const owner = inheritedOwner();
  if (owner === undefined || isOpen(owner) || runsLoop(owner)) return undefined;
  const delay = typeof given === 'number' ? given : 0;
  const before = waits.get(owner);
  const rounds = before ? before.rounds + (delay > before.delay ? 0 : 1) : 1;
  // Timers that run side by side are one round.
  return () => void (rounds >= (waits.get(owner)?.rounds ?? 0) && waits.set(owner, { rounds, delay }));
}

/** For `setTimeout`. */
export const countCallbackRounds: Layer = (schedule) =>
  function (this: unknown, ...args: unknown[]): unknown {
    const callback = args[0] as AnyFunction;
    const endRound = typeof callback === 'function' && beginRound(args[1]);
    if (endRound) {
      args[0] = function (this: unknown, ...values: unknown[]): unknown {
        endRound();
        return apply(callback, this, values);
      };
    }
    return apply(schedule, this, args);
  };

/** For a function that takes a delay, and gives a promise. */
export const countPromiseRounds: Layer = (wait) =>
  function (this: unknown, ...args: unknown[]): unknown {
    const endRound = beginRound(args[0]);
    const promise = apply(wait, this, args) as Promise<unknown>;
    return endRound ? promise.then((value) => (endRound(), value)) : promise;
  };
