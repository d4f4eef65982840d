// Sees every uncaught exception and unhandled rejection before the program does. To contain one is to fail the request
// that caused it and keep the process running. There are three cases:
// - In a server, an error from one of Stanchion's guards (a timeout, a MemoryError or a denial) is contained, with or
//   without an owner. A client can provoke these at will, so they must not end the process.
// - Any other error that has an owner goes to crashes.ts, which decides whether it is safe to carry on.
// - The rest is left to Node.
//
// The program's own listeners are not told of a contained error, because most of them exit. The price is that a program
// which reports errors from those listeners has to use `uncaughtExceptionMonitor`.
import { activeSettings } from '../config/active.js';
import { nodeCarriesLocals } from '../host/continuation-local.js';
import { aroundEmit } from '../host/wrap.js';
import { interrupt } from '../host/interrupt.js';
import { isProgram } from '../host/native.js';
import { followsOverrun, isGuardError, isOverrun, overrunBehind } from '../kernel/errors.js';
import { type Owner, publish } from '../kernel/events.js';
import { hiddenField } from '../kernel/hidden-field.js';
import { apply } from '../kernel/primordials.js';
import { stopWatching } from './error-watch.js';
import { forgetStrays } from './false-success.js';
import { addRemedy } from './remedy.js';
import { type Crash, containCrash } from './crashes.js';
import { awaitsReply, failRequest } from './fail-request.js';
import { isListening } from './listening.js';
import { answerable, currentOwner, inheritedOwner, ownerOfRejection } from './owner.js';
import { markTrail, readTrail, wipeTrail } from './trail.js';
import { limitWaitingRequests } from './unanswered.js';

const STACK_DEPTH = 40;

const { setImmediate } = globalThis;
const owners = hiddenField<Owner>();

/** Notes whose request fails if nobody catches this error. */
export function blame(error: Error, owner: Owner | undefined): void {
  if (owner) owners.set(error, owner);
}

let guardErrorBehind = (thrown: unknown): unknown => thrown;

/** For a guard whose refusal reaches the program as an error that V8 made. */
export function translateUncaught(translate: (thrown: unknown) => unknown): void {
  guardErrorBehind = translate;
}

/** The guard's error that `thrown` is or wraps, or `thrown` itself if it follows from a timeout. */
function guardErrorIn(thrown: unknown): Error | undefined {
  const error = overrunBehind(thrown) ?? guardErrorBehind(thrown);
  return isGuardError(error) || followsOverrun(error) ? (error as Error) : undefined;
}

/** An error from an `exit` listener has cut `process.exit` short. Node would run on, with `nextTick` switched off. */
const isExiting = (): boolean => (process as { _exiting?: boolean })._exiting === true;

/** Deals with an uncaught error if a guard raised it. `escapedFrom` is the request whose listener it came out of. */
export function containGuardError(thrown: unknown, escapedFrom?: Owner): boolean {
  const error = guardErrorIn(thrown);
  if (!error || isExiting()) return false;
  const isAftermath = !isGuardError(error);
  const status = isAftermath || isOverrun(error) ? 503 : 500;
  // Every user of a destroyed connection gets the same error, so only the code that let it escape tells whose it is.
  const owner = escapedFrom ?? (isAftermath ? currentOwner() : undefined) ?? owners.get(error);
  if (!owner && readTrail().crossedShared) limitWaitingRequests(status);
  wipeTrail();
  forgetStrays();
  const answered = owner !== undefined && failRequest(owner, status);
  const outcome = answered ? 'its request was failed' : 'no request was answered';
  const what = isAftermath ? 'an error that followed from a timeout' : `a ${error.name}`;
  const { code } = error as NodeJS.ErrnoException;
  publish('contained', { message: `nobody caught ${what}; ${outcome}`, code, answered }, owner, error);
  return true;
}

const awaitingFailure = new WeakSet<Owner>();

/** Code that keeps swallowing its errors may be stopped where nothing goes on to answer. Then this fails its request. */
export function failIfLeftUnanswered(error: Error, owner: Owner): void {
  if (awaitingFailure.has(owner)) return;
  setImmediate(() => awaitsReply(owner) && containGuardError(error, owner));
  awaitingFailure.add(owner);
}

/** Set while Stanchion itself tells the monitors, of a crash that Node never saw. */
let isTellingMonitors = false;

function containUnseenCrash(crash: Crash): boolean {
  if (isExiting() || !containCrash(crash)) return false;
  isTellingMonitors = true;
  try {
    apply(process.emit, process, ['uncaughtExceptionMonitor', crash.thrown, crash.origin]);
  } finally {
    isTellingMonitors = false;
  }
  return true;
}

/** Deals with what came out of a listener that ran for `owner`. False if it must be thrown on. */
export function containEscape(thrown: unknown, owner: Owner, comesFromNode: boolean): boolean {
  if (containGuardError(thrown, owner)) return true;
  // Where the program itself caused the event, as by calling `read`, it may be about to catch the error.
  const isUncaught = comesFromNode || !interrupt().stackFiles(STACK_DEPTH).some(isProgram);
  const isEnforcing = activeSettings()!.mode === 'enforce';
  if (isUncaught && isEnforcing && containUnseenCrash({ thrown, origin: 'uncaughtException', owner })) return true;
  markTrail().escape = { thrown, owner };
  return false;
}

function containRejection(thrown: unknown, promise: unknown): boolean {
  const owner = answerable(ownerOfRejection(promise));
  if (!owner) return false;
  if (process.listenerCount('unhandledRejection') > 0) {
    return containUnseenCrash({ thrown, origin: 'unhandledRejection', owner, mayBeHarmless: awaitsReply(owner) });
  }
  // Node goes on to raise it as an uncaught exception, unless --unhandled-rejections says that it is no crash.
  markTrail().escape = { thrown, owner };
  return false;
}

function ownerOfUncaught(thrown: unknown, origin: unknown): Owner | undefined {
  const { callbackOwner, escape } = readTrail();
  if (origin !== 'unhandledRejection') {
    if (callbackOwner === null) return undefined;
    return answerable(callbackOwner ?? inheritedOwner()) ?? (escape?.thrown === thrown ? escape?.owner : undefined);
  }
  // Node puts an error of its own in the place of a reason that is none.
  const isSame = escape?.thrown === thrown || (thrown as NodeJS.ErrnoException).code === 'ERR_UNHANDLED_REJECTION';
  return (isSame ? escape?.owner : undefined) ?? (nodeCarriesLocals ? answerable(inheritedOwner()) : undefined);
}

/** The crash that Node has just told its monitors of. An `uncaughtException` that the program emits has none. */
let announced: Crash | undefined;

function containsEvent({ 0: event, 1: thrown, 2: promise }: unknown[]): boolean {
  if (event !== 'uncaughtException' && event !== 'unhandledRejection') return false;
  const crash = announced;
  announced = undefined;
  const overrun = overrunBehind(thrown);
  if (isListening() && containGuardError(thrown)) return true;
  if (overrun) {
    // A job that carried on would end half done, as if it had succeeded.
    stopWatching(overrun);
    if (isOverrun(thrown)) stopWatching(thrown);
    addRemedy(thrown as object, overrun);
    return false;
  }
  if (event === 'unhandledRejection') return containRejection(thrown, promise);
  return crash !== undefined && !isExiting() && containCrash(crash);
}

let isInFront = false;

/**
 * Node emits `uncaughtException` straight after its monitor. A later wrapper of `process.emit`, such as
 * source-map-support's, would end the process without passing that on, so this gets in front for that one event.
 */
function hearNextEventFirst(): void {
  if (isInFront) return;
  const outermost = process.emit;
  isInFront = Reflect.set(process, 'emit', function emit(this: object, ...args: unknown[]): unknown {
    process.emit = outermost;
    isInFront = false;
    return containsEvent(args) || apply(outermost, this, args);
  });
}

function tellMonitors(emit: Function, args: unknown[]): unknown {
  const { 1: thrown, 2: origin } = args;
  const owner = ownerOfUncaught(thrown, origin);
  const handled: unknown = apply(emit, process, args);
  announced = owner && { thrown, origin: origin as Crash['origin'], owner };
  if (owner || guardErrorIn(thrown)) hearNextEventFirst();
  return handled;
}

/** The program's own handlers do not see what is contained, since most of them end the process. */
export function installContainment(): void {
  aroundEmit(process, (emit, emitter, args) => {
    if (args[0] === 'uncaughtExceptionMonitor' && !isTellingMonitors) return tellMonitors(emit, args);
    return containsEvent(args) || apply(emit, emitter, args);
  });
}
