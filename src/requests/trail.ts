// Records what an exception passes on its way out, so that an uncaught one can be judged. Only a `catch` could see the
// exception itself, but that would change the source line that Node prints above a crash. So wrappers leave their marks
// from a `finally`, and the trail is wiped once the callback is over.
import type { Duplex } from 'node:stream';
import type { Owner } from '../kernel/events.js';
import { hiddenField } from '../kernel/hidden-field.js';

export interface Trail {
  /** The owner of the callback that the event loop called, if a wrapper had to supply it. Null is nobody. */
  callbackOwner: Owner | null | undefined;
  /** The interval whose callback that was. */
  interval: NodeJS.Timeout | undefined;
  /** What came out of one client's listener, and could not be contained there. */
  escape: { thrown: unknown; owner: Owner } | undefined;
  /** It passed through an emitter that many clients share, such as a database client's socket. */
  crossedShared: boolean;
  /** The streams that it left half way through something. */
  brokenStreams: Duplex[];
}

const soon = Promise.prototype.then.bind(Promise.resolve());
let trail: Trail | undefined;

const emptyTrail = (): Trail => ({
  callbackOwner: undefined,
  interval: undefined,
  escape: undefined,
  crossedShared: false,
  brokenStreams: [],
});

/** The trail of the exception that is being thrown, to leave a mark on. */
export function markTrail(): Trail {
  if (trail) return trail;
  soon(() => (trail = undefined));
  return (trail = emptyTrail());
}

export function readTrail(): Trail {
  return trail ?? emptyTrail();
}

const brokenByRejection = hiddenField<Duplex>();

/** A stream whose own function is async waits for ever once that has rejected. The rejection is judged much later. */
export function noteBrokenByRejection(reason: unknown, stream: Duplex): void {
  if (reason === Object(reason)) brokenByRejection.set(reason as object, stream);
}

export const streamBrokenBy = (reason: unknown): Duplex | undefined => brokenByRejection.get(Object(reason));

/** Call it once the exception has been dealt with. */
export function wipeTrail(): void {
  trail = undefined;
}
