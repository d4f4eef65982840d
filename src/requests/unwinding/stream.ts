// What this folder needs to know of a stream, whether it is Node's or the readable-stream package's.
import type { Duplex } from 'node:stream';
import { isMainThread } from '../../host/workers.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import type { AnyFunction } from '../../kernel/primordials.js';

/** Marks the write callback of a stream whose own functions are watched already. */
export const PREPARED = Symbol('stanchion.prepared');

export interface Stream extends Duplex {
  _writableState?: {
    /** A write has begun, and its callback has not been called. */
    writing: boolean;
    /** The call to `_write` has not returned. */
    sync: boolean;
    /** The loop over the queued writes has not ended. */
    bufferProcessing: boolean;
    onwrite?: AnyFunction & { [PREPARED]?: true };
  };
  _transform?: unknown;
  _flush?: unknown;
  _isStdio?: boolean;
  _tlsOptions?: { isServer?: boolean };
  server?: unknown;
  method?: unknown;
  httpVersion?: unknown;
  pushStream?: unknown;
  setNoDelay?: unknown;
}

/** The serial of the latest owner at the time that each stream was made. */
export const births = hiddenField<number>();

export const isSocket = (stream: Stream): boolean => typeof stream.setNoDelay === 'function';

/** Reading `process.stdout` on the main thread would open it. */
export const isOutput = (stream: Stream): boolean =>
  stream._isStdio === true ||
  (!isMainThread && (stream === (process.stdout as object) || stream === (process.stderr as object)));

/** An accepted connection, or a request that came in on one. Its client is still owed an answer. */
export function isInbound(stream: Stream): boolean {
  if (isSocket(stream)) return Boolean(stream.server || stream._tlsOptions?.isServer);
  const isRequest = typeof stream.httpVersion === 'string' && typeof stream.method === 'string';
  return isRequest || typeof stream.pushStream === 'function';
}
