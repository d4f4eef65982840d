// Starts the addon's watchdog thread, which notices passed deadlines, and connects it to review.ts, which acts on them.
import { activeSettings } from '../../config/active.js';
import { wrapBuiltin } from '../../host/wrap.js';
import { Slot, interrupt } from '../../host/interrupt.js';
import { StanchionError } from '../../kernel/errors.js';
import { apply } from '../../kernel/primordials.js';
import { Limits, runningLimits, setRunningLimits } from './limits.js';
import { makeBuiltinsStoppable, stoppableBuiltins } from './stoppable-builtins.js';

let timed = false;

/** Keeps a histogram of how long callbacks take from now on. */
export function timeCallbacks(): void {
  timed = true;
  const limits = runningLimits();
  if (!limits) return;
  limits.markCallbacks();
  limits.native.state[Slot.Timed] = 1;
}

/** Starts this thread's watchdog on first use. */
export function startWatchdog(): Limits {
  const limits = runningLimits();
  if (limits) return limits;
  const { createReviewer } = require('./review.js') as typeof import('./review.js');
  const started = new Limits(interrupt());
  const review = createReviewer(started);
  started.native.state[Slot.Auditing] = Number(activeSettings()?.mode === 'audit');
  started.native.state[Slot.Timed] = Number(timed);
  if (!started.native.start(review)) {
    const problem = 'The system refused a thread for the watchdog. Raise the limit on threads (ulimit -u, pids.max).';
    throw new StanchionError('ERR_STANCHION_NO_THREAD', problem);
  }
  wrapBuiltin(process, '_kill', (next) => {
    return (...args) => started.native.signal(() => apply(next, process, args));
  });
  makeBuiltinsStoppable(started.native, stoppableBuiltins);
  return setRunningLimits(started);
}
