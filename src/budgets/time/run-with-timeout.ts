import { activeSettings } from '../../config/active.js';
import { describeHost } from '../../host/native.js';
import { whyUnsupported } from '../../host/support.js';
import { warn } from '../../kernel/events.js';
import { runWithTimeout as enforce } from './budget.js';

let problem: Error | null | undefined;

/**
 * Calls `fn`, which gets a TimeoutError once it has run for `ms`. An enclosing `runWithTimeout` still applies.
 * A budget larger than the callback's own takes its place, and that time is not charged to the callback.
 *
 * Where there is no binary it throws ERR_STANCHION_NO_BINARY. If the mode there is `off` or `audit`, it warns once and
 * calls `fn` with no limit.
 */
export function runWithTimeout<Result>(fn: () => Result, ms: number): Result {
  if (problem === undefined) problem = whyUnsupported() ?? null;
  const isMistaken = typeof fn !== 'function' || typeof ms !== 'number' || !(ms > 0);
  if (!problem || isMistaken) return enforce(fn, ms);
  const mode = activeSettings()?.mode ?? process.env.STANCHION_MODE;
  if (mode !== 'off' && mode !== 'audit') throw problem;
  warn('STANCHION_NO_LIMIT', `runWithTimeout sets no limit, since there is no usable binary for ${describeHost()}.`);
  return fn();
}
