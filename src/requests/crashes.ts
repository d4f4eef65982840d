// Decides whether a server survives an ordinary uncaught error that has an owner. Usually it does, and that one request
// gets 500, as after a throw in an Express handler. But if the error passed through something that other clients use
// too, such as a database connection or a logger's stream, that may now give wrong answers. Then the process ends, as
// on plain Node. What the error passed through is known from trail.ts. The process also ends if the owner has become
// a background loop, which only a restart would bring back.
import type { Duplex } from 'node:stream';
import { activeSettings } from '../config/active.js';
import { runsLoop } from './background-loops.js';
import { describeThrown } from './thrown.js';
import { type Owner, publish } from '../kernel/events.js';
import { abandon, isShared } from './unwinding/abandon.js';
import { failRequest } from './fail-request.js';
import { runUnder } from './owner.js';
import { readTrail, streamBrokenBy, wipeTrail } from './trail.js';
import { unlessAnsweredInTime } from './unanswered.js';

export interface Crash {
  thrown: unknown;
  origin: NodeJS.UncaughtExceptionOrigin;
  owner: Owner;
  /** The program has a listener that might have let it carry on, so the request may yet answer for itself. */
  mayBeHarmless?: boolean;
}

const { clearInterval } = globalThis;
const { hasUncaughtExceptionCaptureCallback } = process;

/** A stream that is destroyed with the error may hand it on to code that throws it again. That is no second crash. */
const failedFor = new WeakMap<object, Owner>();

/** A `domain` or a capture callback takes every uncaught error for itself. */
export const handlesCrashes = (): boolean =>
  activeSettings()!.crashes === 'contain' && !hasUncaughtExceptionCaptureCallback();

/** The streams that the crash has left half way, unless it has broken something that other clients use too. */
function ownBrokenStreams({ thrown, owner }: Crash): Duplex[] | undefined {
  const { crossedShared, brokenStreams } = readTrail();
  const rejecting = streamBrokenBy(thrown);
  const streams = rejecting ? [...brokenStreams, rejecting] : brokenStreams;
  return crossedShared || streams.some((stream) => isShared(stream, owner)) ? undefined : streams;
}

/** True if it answered the request. */
function cleanUp({ thrown, owner, mayBeHarmless }: Crash, streams: Duplex[]): boolean {
  failedFor.set(Object(thrown), owner);
  // It would crash again at each tick, and by then have no owner.
  clearInterval(readTrail().interval);
  wipeTrail();
  // An early 500 would tell the client that work has failed which goes on to succeed.
  if (mayBeHarmless) unlessAnsweredInTime([owner], () => failRequest(owner, 500));
  const answered = !mayBeHarmless && failRequest(owner, 500);
  for (const stream of streams) abandon(stream, thrown);
  return answered;
}

/** False if the process is to end. In audit mode it only reports what it would have contained. */
export function containCrash(crash: Crash): boolean {
  const { thrown, origin, owner } = crash;
  const streams = handlesCrashes() && !runsLoop(owner) ? ownBrokenStreams(crash) : undefined;
  if (!streams) return false;
  const enforced = activeSettings()!.mode === 'enforce';
  const isEcho = failedFor.get(Object(thrown)) === owner;
  // What the clean-up sets going, such as a stream's 'error' event, is the same client's.
  const answered = enforced && runUnder(owner, cleanUp, undefined, [crash, streams]) === true;
  if (isEcho) return true;
  const { summary, ...facts } = describeThrown(thrown);
  const message = `${origin === 'uncaughtException' ? 'uncaught exception' : 'unhandled rejection'}: ${summary}`;
  publish('crash', { message, ...facts, origin, answered, enforced }, owner, thrown);
  return enforced;
}
