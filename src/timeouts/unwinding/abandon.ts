// Destroys a stream that a timeout has left half way, so that its users get errors and pools replace it.
import { wrapEmit } from '../../host/emitters.js';
import { TimeoutError, markFollowsTimeout, timeoutBehind } from '../../kernel/errors.js';
import { apply } from '../../kernel/primordials.js';
import { type Stream, isInbound, isOutput, isSocket } from './stream.js';

function ignore(): void {}

function markIfObject(thrown: unknown): void {
  if (typeof thrown === 'object' && thrown !== null) markFollowsTimeout(thrown);
}

/**
 * Clients make errors of their own when a connection closes, and emit them where few programs listen, as pg does for
 * a client that is checked out. Those follow from the timeout too.
 */
function silenceConnection(connection: Stream): void {
  wrapEmit(connection, (emit, emitter, args) => {
    // What was read already is still in the socket's buffer.
    if (args[0] === 'data' || args[0] === 'readable') return false;
    try {
      return apply(emit, emitter, args);
    } catch (error) {
      if (timeoutBehind(error) === undefined) markIfObject(error);
      // mysql2 tells the callback that stalled before it tells its pool, but it also takes 'end' for a lost connection.
      else if (args[0] === 'close' && !connection.readableEnded) process.nextTick(() => connection.emit('end'));
      throw error; // node-do-not-add-exception-line
    }
  });
}

/** The connection's other users did not run long, so they get an error of their own, which they may ignore or retry. */
function errorForOthers(timeout: TimeoutError): TimeoutError {
  const error = new TimeoutError(timeout, 'the connection was closed, because a timeout stopped the code that read it');
  return markFollowsTimeout(error);
}

export function abandon(stream: Stream, timeout: TimeoutError): void {
  if (isOutput(stream) || isInbound(stream)) return;
  if (isSocket(stream)) silenceConnection(stream);
  if (stream.destroyed) return;
  // The timeout is on its way to a handler already, so it must not be thrown once more for want of a listener.
  stream.on('error', ignore);
  stream.destroy(isSocket(stream) ? errorForOthers(timeout) : timeout);
}
