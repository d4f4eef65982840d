// What the reviews and the tasks ask of the guard on memory, which builds on them. Both are absent while it is off.
import type { MemoryError } from '../../kernel/errors.js';
import type { Owner } from '../../kernel/events.js';

interface MemoryHooks {
  /** Memory has grown by a step. True if the running code is to be stopped for it. */
  reviewGrowth: ((caller: Function, isBetweenCallbacks: boolean) => boolean) | undefined;
  /** How much more work for `owner` could take before it met a limit, and what gives the error if it does. */
  roomFor: ((owner: Owner | undefined) => { bytes: number; refuse(): MemoryError | undefined }) | undefined;
}

export const memoryHooks: MemoryHooks = { reviewGrowth: undefined, roomFor: undefined };
