// A budget for work that is split into short steps on libuv's pool.
import type { TimeoutError } from '../../../kernel/errors.js';
import { enforcing, nowMs, taskTimeout } from './limits.js';
import { tracedTerms } from './pool.js';

const { cpuUsage } = process;

function cpuMs(): number {
  const { user, system } = cpuUsage();
  return (user + system) / 1000;
}

/**
 * Returns a function to call after each step, which gives the error once the steps have used the budget.
 * libuv does not say when a step left its queue. So a step is charged the least of three bounds on its own time:
 * the clock, the CPU time of the whole process, and `mostMs`.
 */
export function stepBudget(operation: string): (mostMs: number) => TimeoutError | undefined {
  const terms = tracedTerms();
  let [clock, cpu, elapsedMs] = [nowMs(), cpuMs(), 0];
  return (mostMs) => {
    const [clockBefore, cpuBefore] = [clock, cpu];
    [clock, cpu] = [nowMs(), cpuMs()];
    elapsedMs += Math.min(clock - clockBefore, cpu - cpuBefore, mostMs);
    if (elapsedMs < terms.budgetMs) return undefined;
    const error = taskTimeout({ operation }, { ...terms, elapsedMs });
    elapsedMs = -Infinity;
    return enforcing ? error : undefined;
  };
}
