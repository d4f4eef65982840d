export { MemoryError, PermissionError, TimeoutError } from './kernel/errors.js';
export * from './policies/index.js';
export { remainingTime, withoutTimeout } from './budgets/time/budget.js';
export { runWithTimeout } from './budgets/time/run-with-timeout.js';
