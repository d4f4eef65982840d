import { activeSettings } from '../config/active.js';
import type { TimeoutError } from '../kernel/errors.js';
import { type Owner, publish } from '../kernel/events.js';

/** Logs a timeout, and notes whose request to fail if nobody catches it. In audit mode, call it and do not throw. */
export function reportTimeout(error: TimeoutError, owner: Owner | undefined, extra: object = {}): void {
  const { name, code, kind, budgetMs, elapsedMs, operation, message, stack } = error;
  const enforced = activeSettings()?.mode !== 'audit';
  publish('timeout', { message, name, code, kind, budgetMs, elapsedMs, operation, stack, enforced, ...extra }, owner);
}
