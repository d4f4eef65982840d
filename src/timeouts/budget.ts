import { Slot } from '../host/interrupt.js';
import { applyBudgetRule } from './budget-rule.js';
import { noticeModuleEvaluation } from './loading.js';
import { Limit, type Limits, samplingPeriod } from './limits.js';
import { countStrike } from './strikes.js';
import { runningLimits, startWatchdog } from './watchdog.js';

function invalid(error: Error): Error {
  return Object.assign(error, { code: 'ERR_STANCHION_INVALID_ARGUMENT' });
}

function checkFunction(fn: unknown, caller: string): void {
  if (typeof fn === 'function') return;
  throw invalid(new TypeError(`${caller} takes a function first, not ${typeof fn}. Pass () => work().`));
}

/** Brings the ambient limit up to date for code that is about to rely on it. */
function refresh(limits: Limits): void {
  limits.markCallbacks();
  if (limits.native.state[Slot.Curious]) noticeModuleEvaluation(limits, false);
  applyBudgetRule(limits);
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
  try {
    limits.scope = new Limit('scope', start, ms, scope);
    if (lifts) limits.ambient = new Limit('scope', start, Infinity);
    limits.publish();
    native.hurry(samplingPeriod(ms));
    return native.callOpaquely(fn);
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

/** Milliseconds until the running code times out; Infinity when no budget applies. */
export function remainingTime(): number {
  const limits = runningLimits();
  if (!limits) return Infinity;
  refresh(limits);
  const { state, now } = limits.native;
  const remaining = Math.min(state[Slot.Deadline], state[Slot.ScopeDeadline]) - now();
  return Math.max(0, Math.floor(remaining * 1000) / 1000);
}

/** Inside `withoutTimeout`, even the budgets of tasks are lifted. */
export const isLifted = (): boolean => liftedDepth > 0 && !runningLimits()?.scope;

/** The whole budget of the running code, or 0 where it is lifted. */
export const currentBudget = (): number => (isLifted() ? 0 : (runningLimits()?.nearest.budgetMs ?? Infinity));

/** Tells the watchdog that a Sync call is about to throw for this budget, so that `catch` gets its grace. */
export function noteSyncTimeout(): void {
  const limits = runningLimits();
  if (limits) countStrike(limits, limits.nearest);
}
