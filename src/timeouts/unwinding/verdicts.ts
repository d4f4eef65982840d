// Decides whether a timeout has left a stream half way through something.
import { timeoutBehind } from '../../kernel/errors.js';
import { abandon } from './abandon.js';
import { programMayHaveCaught } from './catchers.js';
import { type Stream, isInbound, isSocket } from './stream.js';
import type { Thrown, Verdict } from './watch.js';

const { setImmediate } = globalThis;

export const always: Verdict = (stream, { error }, escaped) => {
  if (escaped) abandon(stream, error);
};

/** A stream that calls its callback in a `finally`, as a winston logger does, has lost nothing but that one write. */
export const afterWrite: Verdict = (stream, thrown, escaped) => {
  const state = stream._writableState;
  if (state?.writing || state?.bufferProcessing) always(stream, thrown, escaped);
};

/** A client may catch what its parser throws, only to throw it again on the next tick. That is before the next read. */
function abandonIfThrownAgain(connection: Stream, { error }: Thrown): void {
  function monitor(uncaught: unknown, origin: string): void {
    if (origin === 'uncaughtException' && timeoutBehind(uncaught) === error) abandon(connection, error);
  }
  process.on('uncaughtExceptionMonitor', monitor);
  setImmediate(() => process.off('uncaughtExceptionMonitor', monitor));
}

export const afterEvent: Verdict = (stream, thrown, escaped) => {
  if (!isSocket(stream)) {
    // The event came from inside a write, which is judged when it ends.
    const isWriting = stream._writableState?.writing && stream._writableState.sync;
    if (!isWriting || stream._transform === undefined) always(stream, thrown, escaped);
  } else if (!isInbound(stream)) {
    // A client that caught the error itself may have lost its place in the replies, and would hand out the wrong ones.
    if (escaped || !programMayHaveCaught(thrown.frames)) abandon(stream, thrown.error);
    else abandonIfThrownAgain(stream, thrown);
  }
};
