// Runs each tick for the owner that queued it, and contains what it throws before Node's parser can see that.
import { disguise } from '../host/intercept.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { tickFor } from './emit.js';
import { inheritedOwner } from './owner.js';

/** A request queues half a dozen ticks, so this is one plain function that V8 can inline. */
export function followTicks(): void {
  const queue = process.nextTick as AnyFunction;
  function nextTick(callback: unknown, ...args: unknown[]): void {
    const owner = inheritedOwner();
    if (owner !== undefined && typeof callback === 'function') queue(tickFor, owner, callback, args);
    else apply(queue, process, arguments);
  }
  process.nextTick = disguise(nextTick, queue);
}
