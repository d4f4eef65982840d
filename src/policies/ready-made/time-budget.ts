import { durationAdvice, parseDuration } from '../../config/duration.js';
import { runWithTimeout } from '../../budgets/time/run-with-timeout.js';
import { type BuiltPolicy, Policy, invalidPolicy } from '../policy.js';
import { isAuditing } from '../rules/denial.js';

/** Gives each call into the library a budget, in milliseconds or as a duration such as `'50ms'`. */
export function timeBudget(budget: number | string): BuiltPolicy {
  const ms = typeof budget === 'number' ? budget : parseDuration(String(budget));
  if (ms === undefined || !(ms > 0 && ms < Infinity)) {
    throw invalidPolicy(`timeBudget() cannot take ${String(budget)}. ${durationAdvice(String(budget), false)}`);
  }
  return new Policy({ aroundCalls: (call) => (isAuditing() ? call() : runWithTimeout(call, ms)) }).build();
}
