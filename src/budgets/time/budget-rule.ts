// Chooses each callback's budget: the default for a server or a job, or that of a route or package. Finding the route
// or package costs too much to do for every callback. So each starts with the smallest budget that any rule could give,
// and the rule is asked only about those that outlast it.
import { Slot } from '../../host/interrupt.js';
import type { Owner } from '../../kernel/events.js';
import { type Limit, type Limits, runningLimits, samplingPeriod } from './limits.js';
import { isListening, whenListeningChanges } from '../../requests/listening.js';
import { currentOwner } from '../../requests/owner.js';

/** Chooses a callback's budget. It is asked only once a callback has run for `smallestMs`, so it costs others nothing. */
export interface BudgetRule {
  smallestMs: number;
  /**
   * Runs in the middle of the slow callback: it must be quick, and must not call the program's code.
   * `stackFiles` lists the scripts on the stack, innermost first. Undefined means the default budget.
   */
  budgetFor(owner: Owner | undefined, stackFiles: () => string[]): number | undefined;
}

const STACK_DEPTH = 200;
const RULING_HOLDS_MS = 0.5;

let rule: BudgetRule | undefined;
let defaultMs = Infinity;
let otherBudgetMs = Infinity;

function publishBudget(): void {
  const limits = runningLimits();
  if (!limits) return;
  const { state } = limits.native;
  state[Slot.Budget] = Math.min(defaultMs, rule?.smallestMs ?? Infinity);
  const period = samplingPeriod(Math.min(state[Slot.Budget], otherBudgetMs));
  limits.native.hurry(period);
  state[Slot.Period] = period;
}

/** A callback has `servingMs` while a server listens, and `jobMs` at other times. */
export function setDefaultBudget(servingMs: number, jobMs: number): void {
  function choose(): void {
    defaultMs = isListening() ? servingMs : jobMs;
    publishBudget();
  }
  choose();
  if (servingMs === jobMs) return;
  whenListeningChanges(() => {
    choose();
    // The callback that hears of the change starts afresh under the new budget.
    const limits = runningLimits();
    if (limits?.ambient.purpose === 'callback') limits.native.begin();
  });
}

/** Samples often enough for a budget that is no callback's. */
export function sampleFinelyFor(budgetMs: number): void {
  otherBudgetMs = Math.min(otherBudgetMs, budgetMs);
  publishBudget();
}

export const defaultBudget = (): number => defaultMs;
export const hasBudgetRule = (): boolean => rule !== undefined;

export function setBudgetRule(next: BudgetRule): void {
  rule = next;
  publishBudget();
}

/**
 * What follows a slow route in its callback, whether another request or the clean-up after its reply, may have a smaller
 * budget, and must not find it spent. A request that comes back resumes its own clock, so taking turns gains nothing.
 */
function switchClock(limit: Limit, owner: Owner | undefined, now: number): void {
  const usedBy: NonNullable<Limit['usedBy']> = (limit.usedBy ??= new Map());
  if (limit.ruledFor) usedBy.set(limit.ruledFor, { ms: now - limit.start, stall: limit.stall });
  const used = owner && usedBy.get(owner);
  limit.start = now - (used?.ms ?? 0);
  limit.stall = used?.stall;
}

/** Gives the running callback the budget that the rule chooses for the code that is running now. */
export function applyBudgetRule(limits: Limits): void {
  if (!rule) return;
  const { ambient, native } = limits;
  if (ambient.purpose !== 'callback' || ambient.stops > 0) return;
  // Every Sync call asks, and the rule may walk the stack.
  const now = native.now();
  if (now - ambient.ruledAt < RULING_HOLDS_MS && now < ambient.deadline) return;
  const owner = currentOwner();
  if (owner !== ambient.ruledFor && ambient.ruledAt !== -Infinity) switchClock(ambient, owner, now);
  ambient.ruledAt = now;
  ambient.ruledFor = owner;
  ambient.budgetMs = rule.budgetFor(owner, () => native.stackFiles(STACK_DEPTH)) ?? defaultMs;
  ambient.deadline = ambient.start + ambient.budgetMs;
  limits.publish();
  // The callback may move on to a package with a smaller budget, so it is reviewed at each sample.
  if (ambient.budgetMs > rule.smallestMs) native.state[Slot.ReviewsEarly] = 1;
}
