import type { Limit, Limits } from './limits.js';

/** After this many, code is taken to be swallowing the error, and gets no more time. */
const STRIKES_WITH_GRACE = 3;

const REVIEWS_BEFORE_LAST_RESORT = 5;

/** The time that `catch` and `finally` get. */
const graceMs = (limit: Limit): number => Math.max(limit.budgetMs / 2, 10);

export const isOutOfGrace = (limit: Limit): boolean => limit.strikes > STRIKES_WITH_GRACE;

/** Whether checkpoints have had their chance, so that JavaScript is to be struck without one. */
export function isLastResort(limit: Limit, now: number): boolean {
  const patienceMs = isOutOfGrace(limit) ? graceMs(limit) : Math.min(Math.max(limit.budgetMs / 20, 3), 20);
  return (
    limit.noticedAt !== undefined && limit.reviews >= REVIEWS_BEFORE_LAST_RESORT && now - limit.noticedAt >= patienceMs
  );
}

/** Records that an error is being thrown for `limit`, and gives its handlers their grace. */
export function countStrike(limits: Limits, limit: Limit): void {
  const now = limits.native.now();
  // Every limit that is about to expire gets it, or the handlers would be struck again at once.
  const extend = (due: Limit): void => {
    if (due !== limit && due.deadline > now) return;
    due.strikes++;
    if (isOutOfGrace(due)) return;
    due.deadline = Math.max(due.deadline, now + graceMs(due));
    due.noticedAt = undefined;
  };
  extend(limits.ambient);
  for (let scope = limits.scope; scope; scope = scope.outer) extend(scope);
  limits.publish();
  if (!isOutOfGrace(limit)) limits.native.alarm[0] = 0;
}
