// Decides whether a call goes to a helper process. There it can be killed, but the trip costs far more than a short
// call, so only those that might take over half their budget go.
import { syncLimit, taskBudget } from '../limits.js';

/** Below this, a call is over before anything could stop it. */
const TRIVIAL_MS = 10;

/** The longest that a call may be expected to take and still run where it cannot be stopped. */
export const unstoppableMs = (sync: boolean): number => Math.max((sync ? syncLimit() : taskBudget()) / 2, TRIVIAL_MS);

/** Whether a call might run over. `estimateMs` should err on the long side. */
export const isRisky = (estimateMs: number, sync: boolean): boolean =>
  estimateMs > TRIVIAL_MS && estimateMs > unstoppableMs(sync);

/** The helper's client, if the call is risky and a helper can be had. */
export function helperFor(estimateMs: number, sync: boolean): typeof import('./client.js') | undefined {
  if (!isRisky(estimateMs, sync)) return undefined;
  const client = require('./client.js') as typeof import('./client.js');
  return client.helperAvailable(sync) ? client : undefined;
}
