// Calls code that belongs to one client, and stops what it throws from reaching Node. An error that escaped into Node's
// HTTP parser would break the connection, and behind a proxy its next request is someone else's.
import { interrupt } from '../host/interrupt.js';
import type { Owner } from '../kernel/events.js';
import type { AnyFunction } from '../kernel/primordials.js';
import { containEscape } from './containment.js';
import { answerable, runFor, runUnder } from './owner.js';

/**
 * Only native code can let an error pass and keep the source line that Node prints above a crash. That costs a
 * small request 3%, so a server that has proved itself does without the line.
 */
let nativeCatchesLeft = 1000;

function catchNatively(work: () => unknown, contains: (thrown: unknown) => boolean): unknown {
  nativeCatchesLeft--;
  return interrupt().callCatching(work, contains);
}

function emitCatchingNatively(owner: Owner, emit: AnyFunction, emitter: unknown, args: unknown[], isNew: boolean) {
  return catchNatively(
    () => runFor(owner, emit, emitter, args),
    (thrown) => containEscape(thrown, owner, isNew),
  );
}

/** `isNew` says that this event announces the owner, and so comes from Node even if a tracer stands in between. */
export function emitFor(owner: Owner, emit: AnyFunction, emitter: unknown, args: unknown[], isNew: boolean): unknown {
  if (nativeCatchesLeft > 0) return emitCatchingNatively(owner, emit, emitter, args, isNew);
  try {
    return runFor(owner, emit, emitter, args);
  } catch (thrown) {
    if (containEscape(thrown, owner, isNew)) return true;
    throw thrown; // node-do-not-add-exception-line
  }
}

const containsTick = (thrown: unknown, owner: Owner): boolean =>
  answerable(owner) !== undefined && containEscape(thrown, owner, true);

function tickCatchingNatively(owner: Owner, callback: AnyFunction, args: unknown[]): void {
  catchNatively(
    () => runUnder(owner, callback, undefined, args),
    (thrown) => containsTick(thrown, owner),
  );
}

/** Node runs ticks from inside its parser, as each piece of a body arrives. */
export function tickFor(owner: Owner, callback: AnyFunction, args: unknown[]): void {
  if (nativeCatchesLeft > 0) return tickCatchingNatively(owner, callback, args);
  try {
    runUnder(owner, callback, undefined, args);
  } catch (thrown) {
    if (!containsTick(thrown, owner)) throw thrown; // node-do-not-add-exception-line
  }
}
