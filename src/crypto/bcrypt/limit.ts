import { TimeoutError } from '../../kernel/errors.js';

/** The time that Stanchion's timeouts allow one hash. */
export interface Budget {
  kind: 'callback' | 'task';
  /** The whole budget, and what is left of it. Infinity when none applies. */
  totalMs: number;
  leftMs: number;
  /** False in audit mode. */
  enforced: boolean;
  report(error: TimeoutError, facts: { stopped: boolean; ownLimit: boolean }): void;
}

export interface Budgets {
  forSyncHash(): Budget;
  forAsyncHash(): Budget;
}

const UNLIMITED: Budget = { kind: 'task', totalMs: Infinity, leftMs: Infinity, enforced: true, report() {} };
export const NO_BUDGETS: Budgets = { forSyncHash: () => UNLIMITED, forAsyncHash: () => UNLIMITED };

/** Joins a budget with the caller's own `timeoutMs`, which holds even in audit mode. */
export class Limit {
  /** When to stop the hash. */
  readonly stopMs: number;
  /** When to report it and let it go on. */
  readonly reportMs: number;
  /** The caller's stack, which is long gone when an async hash times out. */
  private readonly origin: { stack?: string } = {};

  constructor(
    private readonly operation: string,
    private readonly budget: Budget,
    private readonly timeoutMs: number,
  ) {
    this.stopMs = Math.min(timeoutMs, budget.enforced ? budget.leftMs : Infinity);
    this.reportMs = budget.enforced ? Infinity : budget.leftMs;
    if (Math.min(this.stopMs, this.reportMs) < Infinity) Error.captureStackTrace(this.origin, Limit);
  }

  /** Reports that the hash ran out of time, and returns the error. */
  exceeded(hashMs: number, stopped: boolean): TimeoutError {
    const { operation, budget, timeoutMs } = this;
    const ownLimit = stopped && this.stopMs === timeoutMs;
    const error = new TimeoutError(
      ownLimit
        ? { operation, kind: 'task', budgetMs: timeoutMs, elapsedMs: hashMs }
        : {
            operation,
            kind: budget.kind,
            budgetMs: budget.totalMs,
            elapsedMs: budget.totalMs - budget.leftMs + hashMs,
          },
    );
    error.stack = `${error.name}: ${error.message}${String(this.origin.stack).replace(/^.*/, '')}`;
    budget.report(error, { stopped, ownLimit });
    return error;
  }
}
