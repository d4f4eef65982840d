// Decides whether an error has left a stream broken, meaning half way through a write or an event that it will never
// finish. A stream that recovers by itself is spared. A connection whose client library may have lost its place is not.
import { type Overrun, overrunBehind } from '../../kernel/errors.js';
import { abandon } from './abandon.js';
import { programMayHaveCaught } from './catchers.js';
import { type Stream, isInbound, isSocket } from './stream.js';

const { setImmediate } = globalThis;

/** Says whether a stream is broken, after an exception has come out of a call to it. */
export type Verdict = (stream: Stream) => boolean;

export const always: Verdict = () => true;

/** A stream that calls its callback in a `finally`, as a winston logger does, has lost nothing but that one write. */
export const afterWrite: Verdict = ({ _writableState: state }) => Boolean(state?.writing || state?.bufferProcessing);

/** An event that came from inside a Transform's write is judged when that write ends. */
export const afterEvent: Verdict = ({ _writableState: state, _transform: transform }) =>
  !(state?.writing && state.sync) || transform === undefined;

/** A client may catch what its parser throws, only to throw it again on the next tick. That is before the next read. */
function abandonIfThrownAgain(connection: Stream, error: Overrun): void {
  function monitor(uncaught: unknown, origin: string): void {
    if (origin === 'uncaughtException' && overrunBehind(uncaught) === error) abandon(connection, error);
  }
  process.on('uncaughtExceptionMonitor', monitor);
  setImmediate(() => process.off('uncaughtExceptionMonitor', monitor));
}

/** For an error that was thrown during an event, with these frames on the stack, and caught before the event ended. */
export function judgeCaughtInEvent(stream: Stream, error: Overrun, frames: NodeJS.CallSite[]): void {
  if (!isSocket(stream) || isInbound(stream)) return;
  // A client that caught the error itself may have lost its place in the replies, and would hand out the wrong ones.
  if (programMayHaveCaught(frames)) abandonIfThrownAgain(stream, error);
  else abandon(stream, error);
}
