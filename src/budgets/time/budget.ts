// How code reads and changes its own budget: the public `runWithTimeout`, `withoutTimeout` and `remainingTime`, and the
// questions that the guards of Sync calls ask. No checkpoint can stop a call while it is in native code, so those
// guards take the time that is left from here, enforce it themselves, and report back with `noteSyncTimeout`.
import { Slot } from '../../host/interrupt.js';
import type { ErrorCode } from '../../kernel/codes.js';
import { type Overrun, overrunBehind } from '../../kernel/errors.js';
import { applyBudgetRule } from './budget-rule.js';
import { noticeModuleEvaluation } from './loading.js';
import { type Cause, Limit, type Limits, runningLimits, samplingPeriod } from './limits.js';
import { markRecognised } from '../../requests/recognition.js';
import { recordStop, scopeBehind } from './stops.js';
import { startWatchdog } from './watchdog.js';

function invalid(error: Error): Error {
  return Object.assign(error, { code: 'ERR_STANCHION_INVALID_ARGUMENT' satisfies ErrorCode });
}

function checkFunction(fn: unknown, caller: string): void {
  if (typeof fn === 'function') return;
  throw invalid(new TypeError(`${caller} takes a function first, not ${typeof fn}. Pass () => work().`));
}

/** Brings the ambient limit up to date for code that is about to rely on it. */
function refresh(limits: Limits): void {
  limits.markCallbacks();
  if (limits.native.state[Slot.ReviewsEarly]) noticeModuleEvaluation(limits, false);
  applyBudgetRule(limits);
}

/** A program that sets a budget expects its error, so whatever catches that does so on purpose. */
function expectOwnTimeout(thrown: unknown, scope: Limit): false {
  const timeout = overrunBehind(thrown);
  if (timeout && scopeBehind(timeout) === scope) markRecognised(timeout);
  return false;
}

/**
 * Calls `fn`, which gets a TimeoutError once it has run for `ms`. An enclosing `runWithTimeout` still applies.
 * A budget larger than the callback's own takes its place, and that time is not charged to the callback.
 */
export function runWithTimeout<Result>(fn: () => Result, ms: number): Result {
  checkFunction(fn, 'runWithTimeout');
  if (typeof ms !== 'number' || !(ms > 0)) {
    const Kind = typeof ms === 'number' ? RangeError : TypeError;
    const given = typeof ms === 'number' ? ms : typeof ms;
    throw invalid(
      new Kind(
        `runWithTimeout takes a budget above 0 after the function, not ${given}. Pass milliseconds, such as 250.`,
      ),
    );
  }
  const limits = startWatchdog();
  const { native, scope } = limits;
  refresh(limits);
  const { ambient } = limits;
  const lifts = ms > ambient.budgetMs;
  const start = native.now();
  const own = new Limit('scope', start, ms, scope);
  try {
    limits.scope = own;
    if (lifts) limits.ambient = new Limit('scope', start, Infinity);
    limits.publish();
    native.hurry(samplingPeriod(ms));
    return native.callCatching(fn, (thrown) => expectOwnTimeout(thrown, own)) as Result;
  } finally {
    limits.scope = scope;
    if (lifts) ambient.refund(native.now() - start);
    limits.ambient = ambient;
    limits.publish();
  }
}

let liftedDepth = 0;

/** Calls `fn` with every enclosing clock stopped. */
export function withoutTimeout<Result>(fn: () => Result): Result {
  checkFunction(fn, 'withoutTimeout');
  const limits = runningLimits();
  const { ambient, scope } = limits ?? {};
  const start = limits?.native.now() ?? 0;
  liftedDepth++;
  try {
    if (limits) {
      limits.scope = undefined;
      limits.ambient = new Limit('none', start, Infinity);
      limits.publish();
    }
    return fn();
  } finally {
    liftedDepth--;
    if (limits && ambient) {
      limits.scope = scope;
      limits.ambient = ambient;
      const elapsed = limits.native.now() - start;
      ambient.refund(elapsed);
      for (let outer = scope; outer; outer = outer.outer) outer.refund(elapsed);
      limits.publish();
    }
  }
}

function timeLeft(limits: Limits, limit: Limit | undefined): number {
  return limit ? Math.max(0, Math.floor((limit.deadline - limits.native.now()) * 1000) / 1000) : Infinity;
}

/** Milliseconds until the running code times out; Infinity when no budget applies. */
export function remainingTime(): number {
  const limits = runningLimits();
  if (!limits) return Infinity;
  refresh(limits);
  return timeLeft(limits, limits.nearest);
}

function imposedNow({ expiredImposed }: Limits): Limit | undefined {
  return expiredImposed?.deadline === Infinity ? undefined : expiredImposed;
}

/** The limit whose error would be thrown first. In audit mode only `runWithTimeout` throws. */
const enforcedLimit = (limits: Limits): Limit | undefined =>
  limits.native.state[Slot.Auditing] ? limits.nearestScope : (imposedNow(limits) ?? limits.nearest);

/** How long a Sync call may take before it must throw. */
export function enforcedTime(): number {
  const limits = runningLimits();
  if (!limits) return Infinity;
  refresh(limits);
  return timeLeft(limits, enforcedLimit(limits));
}

/** By then a loop that keeps making short Sync calls has been seen at its checkpoint. */
const WINDOWS_FOR_UNKNOWN_START = 1.5;

/** The time to give `mustStop`, for a Sync call that is beginning. */
export const syncCallStart = (): number | undefined => runningLimits()?.native.now();

/**
 * Whether a Sync call that works in steps must throw. Like a loop, it must itself have run for a window. Leave
 * `start` out for a step in one of Node's own loops, whose beginning is not seen.
 */
export function mustStop(start?: number): boolean {
  if (enforcedTime() > 0) return false;
  const limits = runningLimits()!;
  const { deadline, windowMs, stall } = enforcedLimit(limits)!;
  const now = limits.native.now();
  if (start !== undefined) return now - start >= windowMs;
  // While checkpoints are being met, the long loop is the program's own, and it will be stopped between two calls.
  return now - deadline >= windowMs * WINDOWS_FOR_UNKNOWN_START && (!stall || stall.uncheckedFor >= 1);
}

/** Inside `withoutTimeout`, even the budgets of tasks are lifted. */
export const isLifted = (): boolean => liftedDepth > 0 && !runningLimits()?.scope;

/** Why a Sync call must stop, if that is not its time. */
export function otherCause(): Cause | undefined {
  const limits = runningLimits();
  return limits && enforcedLimit(limits)?.cause;
}

/** The whole budget of the running code, or 0 where it is lifted. */
export function currentBudget(): number {
  const limits = runningLimits();
  if (isLifted()) return 0;
  return limits ? (enforcedLimit(limits) ?? limits.nearest).budgetMs : Infinity;
}

/** Tells the watchdog that a Sync call is about to throw `error`, so that `catch` gets its grace. */
export function noteSyncTimeout(error: Overrun): void {
  const limits = runningLimits();
  if (limits) recordStop(limits, enforcedLimit(limits) ?? limits.nearest, error);
}
