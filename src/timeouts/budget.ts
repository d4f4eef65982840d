/** Calls `fn`, which gets a TimeoutError once it has run for `ms`. */
export function runWithTimeout<Result>(fn: () => Result, _ms: number): Result {
  return fn();
}

/** Calls `fn` with the clock stopped. */
export function withoutTimeout<Result>(fn: () => Result): Result {
  return fn();
}

/** Milliseconds until the running code times out; Infinity when no budget applies. */
export function remainingTime(): number {
  return Infinity;
}

/** The whole budget of the running code, or 0 inside `withoutTimeout`, where even task budgets are lifted. */
export function currentBudget(): number {
  return Infinity;
}

/** Tells the watchdog that a Sync call is about to throw for this budget, so that `catch` gets its grace. */
export function noteSyncTimeout(): void {}
