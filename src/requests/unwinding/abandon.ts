// Destroys a stream that a timeout or a crash has left broken, so that its users get errors and pools replace it. Two
// kinds are never destroyed here: stdout and stderr, and an accepted connection or incoming request, whose client is
// still owed an answer.
import { aroundEmit } from '../../host/wrap.js';
import {
  MemoryError,
  type Overrun,
  TimeoutError,
  isOverrun,
  markFollowsOverrun,
  overrunBehind,
} from '../../kernel/errors.js';
import type { Owner } from '../../kernel/events.js';
import { apply } from '../../kernel/primordials.js';
import { ownerOf } from '../owner.js';
import { limitWaitingRequests } from '../unanswered.js';
import { type Stream, births, isInbound, isOutput, isSocket } from './stream.js';

function ignore(): void {}

function markIfObject(thrown: unknown): void {
  if (typeof thrown === 'object' && thrown !== null) markFollowsOverrun(thrown);
}

/**
 * Clients make errors of their own when a connection closes, and emit them where few programs listen, as pg does for
 * a client that is checked out. Those follow from the timeout too.
 */
function silenceConnection(connection: Stream): void {
  aroundEmit(connection, (emit, emitter, args) => {
    // What was read already is still in the socket's buffer.
    if (args[0] === 'data' || args[0] === 'readable') return false;
    try {
      return apply(emit, emitter, args);
    } catch (error) {
      if (overrunBehind(error) === undefined) markIfObject(error);
      // mysql2 tells the callback that stalled before it tells its pool, but it also takes 'end' for a lost connection.
      else if (args[0] === 'close' && !connection.readableEnded) process.nextTick(() => connection.emit('end'));
      throw error; // node-do-not-add-exception-line
    }
  });
}

/** The connection's other users did not run long, so they get an error of their own, which they may ignore or retry. */
function errorForOthers(overrun: Overrun): Overrun {
  const message = (what: string): string => `the connection was closed, because ${what} stopped the code that read it`;
  return markFollowsOverrun(
    'budgetMs' in overrun
      ? new TimeoutError(overrun, message('a timeout'))
      : new MemoryError(overrun, message('a lack of memory')),
  );
}

/** Whether others may depend on this stream. One that was made before `owner` began cannot be that owner's alone. */
export function isShared(stream: Stream, owner: Owner): boolean {
  return ownerOf(stream) !== owner && (isOutput(stream) || (births.get(stream) ?? 0) < owner.serial);
}

export function abandon(stream: Stream, error: unknown): void {
  if (isOutput(stream) || isInbound(stream)) return;
  const isConnection = isOverrun(error) && isSocket(stream) && ownerOf(stream) === undefined;
  if (isConnection) silenceConnection(stream);
  if (stream.destroyed) return;
  // The error is on its way to a handler already, so it must not be thrown once more for want of a listener.
  stream.on('error', ignore);
  stream.destroy(isConnection ? errorForOthers(error) : (error as Error));
  if (isConnection) limitWaitingRequests(503);
}
