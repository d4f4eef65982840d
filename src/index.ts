export { PermissionError, TimeoutError } from './kernel/errors.js';
export * from './policies/index.js';
export { remainingTime, runWithTimeout, withoutTimeout } from './timeouts/budget.js';
