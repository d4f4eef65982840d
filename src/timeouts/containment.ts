// In a server, a guard's error that nobody catches fails one request, and not the process.
import type { Settings } from '../config/settings.js';
import { activeSettings } from '../config/active.js';
import { wrapEmit } from '../host/emitters.js';
import { type TimeoutError, followsTimeout, isGuardError, isTimeout, timeoutBehind } from '../kernel/errors.js';
import { type Owner, publish, subscribe } from '../kernel/events.js';
import { hiddenField } from '../kernel/hidden-field.js';
import { apply } from '../kernel/primordials.js';
import { withoutTimeout } from './budget.js';
import { installErrorWatch, stopWatching, watchError } from './error-watch.js';
import { failRequest } from './fail-request.js';
import { forgetStrays, installReplyGuards, withholdSuccess } from './false-success.js';
import { isListening } from './listening.js';
import { currentOwner, noteUnownedError } from './owner.js';
import { markRecognised } from './recognition.js';
import { addRemedy } from './remedy.js';

const { setImmediate } = globalThis;
const owners = hiddenField<Owner>();
let enforcing = false;
let lastTimeout: TimeoutError | undefined;

/** Notes whose request fails if nobody catches this error, or if it is a timeout that nobody recognises. */
export function blame(error: Error, owner: Owner | undefined): void {
  if (owner) owners.set(error, owner);
  if (!enforcing || !isTimeout(error)) return;
  lastTimeout = error;
  watchError(error);
  withholdSuccess(error, owner);
}

/** A timeout is reported straight after it is blamed. One that was only reported never reached the program. */
function excuseUndelivered({ type, enforced, interrupted }: Record<string, unknown>): void {
  if (type !== 'timeout') return;
  if (lastTimeout && (enforced === false || interrupted === false)) markRecognised(lastTimeout);
  lastTimeout = undefined;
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
  const isAftermath = !isGuardError(error);
  // Every user of a destroyed connection gets the same error, so only the code that let it escape tells whose it is.
  const owner = escapedFrom ?? (isAftermath ? currentOwner() : undefined) ?? owners.get(error);
  if (!owner) noteUnownedError();
  forgetStrays();
  const answered = owner !== undefined && failRequest(owner, isAftermath || isTimeout(error) ? 503 : 500);
  const outcome = answered ? 'its request was failed' : 'no request was answered';
  const what = isAftermath ? 'an error that followed from a timeout' : `a ${error.name}`;
  const { code } = error as NodeJS.ErrnoException;
  publish('contained', { message: `nobody caught ${what}; ${outcome}`, code, answered }, owner);
  return true;
}

const beyondHelp = new WeakSet<Owner>();

/** For a callback that keeps swallowing its errors. The last one may land where nothing goes on to answer. */
export function failIfLeftUnanswered(error: TimeoutError, owner: Owner): void {
  if (beyondHelp.has(owner)) return;
  setImmediate(() => owner.response?.headersSent === false && contain(error, owner));
  beyondHelp.add(owner);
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

function containsEvent({ 0: event, 1: thrown }: unknown[]): boolean {
  if (event !== 'uncaughtException' && event !== 'unhandledRejection') return false;
  if (isListening()) return contain(thrown);
  // A job that carried on would end half done, as if it had succeeded.
  const timeout = timeoutBehind(thrown);
  if (timeout) {
    stopWatching(timeout);
    if (isTimeout(thrown)) stopWatching(thrown);
    addRemedy(thrown as object, timeout);
  }
  return false;
}

function timesAnything({ callbackMs, taskMs, config: { timeouts } }: Settings): boolean {
  return callbackMs < Infinity || taskMs < Infinity || !!timeouts?.routes || !!timeouts?.packages;
}

/** In a server the program's own handlers do not see these errors, since most of them end the process. */
export function installContainment(): void {
  const settings = activeSettings()!;
  enforcing = settings.mode === 'enforce' && timesAnything(settings);
  if (enforcing) {
    installErrorWatch();
    installReplyGuards();
    subscribe(excuseUndelivered);
  }
  wrapEmit(process, (emit, emitter, args) => {
    // No client is left to protect, and loggers block here until their last lines are out.
    if (args[0] === 'exit') return withoutTimeout(() => apply(emit, emitter, args));
    const handled = containsEvent(args) || apply(emit, emitter, args);
    if (args[0] === 'uncaughtExceptionMonitor' && containable(args[1])) hearNextEventFirst();
    return handled;
  });
}
