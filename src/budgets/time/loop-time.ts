// Sums the time that each request spends on the event loop, over all its callbacks. The watchdog samples which code is
// running, so a sum is an estimate that is within a sampling period or two of the truth.
import { activeSettings } from '../../config/active.js';
import { Slot, Tally } from '../../host/interrupt.js';
import { TimeoutError } from '../../kernel/errors.js';
import type { Owner } from '../../kernel/events.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { captureStackTrace } from '../../kernel/primordials.js';
import { runningInterval } from '../../requests/following.js';
import { answerable, inheritedOwner } from '../../requests/owner.js';
import { type Limits, runningLimits } from './limits.js';
import { stopOwner } from './pursuit.js';
import { reportOverrun } from './report.js';

/** `totalMs` is the owner's sum so far, with `ms` in it. It runs in the middle of the owner's code, so it must be quick. */
export type LoopTimeListener = (owner: Owner, ms: number, totalMs: number) => void;

const listeners: LoopTimeListener[] = [];
const sums = hiddenField<{ ms: number; excusedMs: number }>();

/** Has every busy moment sampled from now on. It does nothing where callbacks are not watched. */
export function measureLoopTime(listener?: LoopTimeListener): void {
  const limits = runningLimits();
  if (!limits) return;
  if (listener) listeners.push(listener);
  limits.markCallbacks();
  limits.native.state[Slot.Tallying] = Tally.Everything;
}

/** The time of a sample that found Node between two callbacks, which goes to the one that it was about to call. */
let unclaimedMs = 0;

/** Call it for each sample, with the busy time that it stands for. */
export function chargeSample(limits: Limits, ms: number, isBetweenCallbacks: boolean, caller: Function): void {
  unclaimedMs = isBetweenCallbacks ? ms : 0;
  if (!isBetweenCallbacks) charge(limits, ms, caller);
}

/** Call it at the first checkpoint after such a sample. */
export function chargeUnclaimed(limits: Limits, caller: Function): void {
  const ms = unclaimedMs;
  unclaimedMs = 0;
  if (ms > 0) charge(limits, ms, caller);
}

function charge(limits: Limits, ms: number, caller: Function): void {
  const owner = answerable(inheritedOwner());
  // Loading a module, and what the program has lifted the budget for, are not the client's doing.
  if (!owner || limits.ambient.purpose !== 'callback') return;
  const sum = sums.get(owner) ?? { ms: 0, excusedMs: 0 };
  sums.set(owner, sum);
  sum.ms += ms;
  for (const listener of listeners) listener(owner, ms, sum.ms);

  const { mode, config } = activeSettings()!;
  const budgetMs = config.timeouts?.request ?? Infinity;
  if (owner.kind !== 'request' || sum.ms - sum.excusedMs < budgetMs) return;
  // Its `catch` and `finally` get half a budget, as after any timeout.
  sum.excusedMs = mode === 'enforce' ? sum.ms - budgetMs / 2 : Infinity;
  function createError(from: Function): TimeoutError {
    const message = `request ran over its budget of ${budgetMs} ms on the event loop`;
    const error = new TimeoutError({ kind: 'request', budgetMs, elapsedMs: sum.ms }, message);
    captureStackTrace(error, from);
    return error;
  }
  const unthrown = createError(caller);
  if (mode !== 'enforce') return reportOverrun(unthrown, owner);
  const interval = runningInterval();
  stopOwner({
    owner,
    cause: { createError, facts: {} },
    unthrown,
    isRunning: true,
    intervals: interval ? [interval] : [],
  });
}
