// A guard's error that nobody catches fails one request, and not the process.
import { wrapEmit } from '../host/emitters.js';
import { type TimeoutError, followsTimeout, isGuardError, isTimeout, timeoutBehind } from '../kernel/errors.js';
import { type Owner, publish } from '../kernel/events.js';
import { apply } from '../kernel/primordials.js';
import { withoutTimeout } from './budget.js';
import { failRequest } from './fail-request.js';
import { noteUnownedError } from './owner.js';

const { setImmediate } = globalThis;
const owners = new WeakMap<Error, Owner>();
let listening = false;
/** Until the first tick, an uncaught error can only come from the entry file. */
let hasTicked = false;

/** Notes whose request fails if nobody catches this TimeoutError or PermissionError. */
export function blame(error: Error, owner: Owner | undefined): void {
  if (owner) owners.set(error, owner);
}

export function noteListening(): void {
  listening = true;
}

let guardErrorBehind = (thrown: unknown): unknown => thrown;

/** For a guard whose refusal reaches the program as an error that V8 made. */
export function translateUncaught(translate: (thrown: unknown) => unknown): void {
  guardErrorBehind = translate;
}

/** The guard's error that `thrown` is or wraps, or `thrown` itself if it follows from a timeout. */
function containable(thrown: unknown): Error | undefined {
  const error = timeoutBehind(thrown) ?? guardErrorBehind(thrown);
  return isGuardError(error) || followsTimeout(error) ? (error as Error) : undefined;
}

/** Deals with an uncaught error if a guard raised it. `escapedFrom` is the request whose handler it came out of. */
export function contain(thrown: unknown, escapedFrom?: Owner): boolean {
  const error = containable(thrown);
  // An error from an `exit` listener has cut `process.exit` short. Node would run on, with `nextTick` switched off.
  if (!error || (process as { _exiting?: boolean })._exiting) return false;
  const owner = escapedFrom ?? owners.get(error);
  if (!owner) noteUnownedError();
  const answered = owner !== undefined && failRequest(owner, isTimeout(error) || followsTimeout(error) ? 503 : 500);
  const outcome = answered ? 'its request was failed' : 'no request was answered';
  const { name, code } = error as NodeJS.ErrnoException;
  publish('contained', { message: `nobody caught a ${name}; ${outcome}`, code, answered }, owner);
  return true;
}

const beyondHelp = new WeakSet<Owner>();

/** For a callback that has lost its grace. Its framework's error handler is struck too, and may never answer. */
export function failIfLeftUnanswered(error: TimeoutError, owner: Owner): void {
  if (beyondHelp.has(owner)) return;
  setImmediate(() => owner.response?.headersSent === false && contain(error, owner));
  beyondHelp.add(owner);
}

/** A program whose entry file or preload failed has not started. Carrying on would end it quietly, as if it had succeeded. */
function failedToStart(event: unknown, origin: unknown): boolean {
  if (listening || event !== 'uncaughtException') return false;
  // Ordinary rejections come as `unhandledRejection` first, so this origin means an ES module's entry.
  return !hasTicked || origin === 'unhandledRejection';
}

/**
 * Node emits `uncaughtException` straight after its monitor. A later wrapper of `process.emit`, such as
 * source-map-support's, would end the process without passing that on, so this gets in front for that one event.
 */
function hearNextEventFirst(): void {
  const outermost = process.emit;
  Reflect.set(process, 'emit', function emit(this: object, ...args: unknown[]): unknown {
    process.emit = outermost;
    return containsEvent(args) || apply(outermost, this, args);
  });
}

function containsEvent([event, error, origin]: unknown[]): boolean {
  const isUncaught = event === 'uncaughtException' || event === 'unhandledRejection';
  return isUncaught && !failedToStart(event, origin) && contain(error);
}

/** The program's own handlers do not see these errors, since most of them end the process. */
export function installContainment(): void {
  process.nextTick(() => (hasTicked = true));
  wrapEmit(process, (emit, emitter, args) => {
    // No client is left to protect, and loggers block here until their last lines are out.
    if (args[0] === 'exit') return withoutTimeout(() => apply(emit, emitter, args));
    const handled = containsEvent(args) || apply(emit, emitter, args);
    if (args[0] === 'uncaughtExceptionMonitor' && containable(args[1])) hearNextEventFirst();
    return handled;
  });
}
