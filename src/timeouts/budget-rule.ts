import type { Owner } from '../kernel/events.js';

/** Chooses a callback's budget. It is asked only once a callback has run for `smallestMs`, so it costs others nothing. */
export interface BudgetRule {
  smallestMs: number;
  /**
   * Runs in the middle of the slow callback: it must be quick, and must not call the program's code.
   * `stackFiles` lists the scripts on the stack, innermost first. Undefined means the default budget.
   */
  budgetFor(owner: Owner | undefined, stackFiles: () => string[]): number | undefined;
}

export function setBudgetRule(_rule: BudgetRule): void {}
