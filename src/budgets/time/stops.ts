// The bookkeeping for a stop, which is one error thrown into overdue code. The deadline moves on by a grace period, so
// that `catch` and `finally` can run. Code could live on such periods by catching the error and trying again, so stops
// are counted, and after a few the code is watched even during its grace.
import { Cell } from '../../host/interrupt.js';
import type { Overrun } from '../../kernel/errors.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import type { Limit, Limits } from './limits.js';

/** The time that `catch` and `finally` get. */
const graceMs = (limit: Limit): number => Math.max(limit.budgetMs / 2, 10);

const scopes = hiddenField<Limit>();

/** The `runWithTimeout` that an error was thrown for, if any. */
export const scopeBehind = (error: Overrun): Limit | undefined => scopes.get(error);

/** Records that `error` is being thrown for `limit`, and gives its handlers their grace. */
export function recordStop(limits: Limits, limit: Limit, error: Overrun): void {
  const { native } = limits;
  const now = native.now();
  let isWatched = false;
  // Every limit that has expired gets it, or the handlers would be stopped again at once.
  const extend = (due: Limit): void => {
    if (due === limit || due.deadline <= now) {
      due.stops++;
      due.deadline = Math.max(due.deadline, now + graceMs(due));
      due.stall = undefined;
    }
    isWatched ||= due.isRetrying;
  };
  extend(limits.ambient);
  if (limit.purpose === 'imposed') {
    extend(limit);
    // Its handlers may take their time. It expires again only if its request goes on as before.
    limit.deadline = Infinity;
  }
  for (let scope = limits.scope; scope; scope = scope.outer) extend(scope);
  limits.publish();
  if (limit.purpose === 'scope') scopes.set(error, limit);
  if (isWatched) native.raiseAlarm();
  else native.alarm[Cell.Beat] = 0;
}
