export { MemoryError, PermissionError, TimeoutError } from './kernel/errors.js';
export * from './policies/index.js';
export { remainingTime, withoutTimeout } from './timeouts/budget.js';
export { runWithTimeout } from './timeouts/run-with-timeout.js';
