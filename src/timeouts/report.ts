import { activeSettings } from '../config/active.js';
import { culpritOf } from '../host/culprit.js';
import { Cell } from '../host/interrupt.js';
import { installedName } from '../host/package-name.js';
import type { TimeoutError } from '../kernel/errors.js';
import { type Owner, publish } from '../kernel/events.js';
import { blame } from './containment.js';
import { releaseLeftovers } from './leftovers.js';
import { noteUnownedError } from './owner.js';
import { noteThrown } from './unwinding/watch.js';
import { runningLimits } from './watchdog.js';

/** The program's `Error.prepareStackTrace` is its own code, which must not run in the middle of a stall. */
export function plainStack(error: Error): unknown {
  const hook = Object.getOwnPropertyDescriptor(Error, 'prepareStackTrace');
  if (!hook?.configurable || hook.value === originalHook) return error.stack;
  Object.defineProperty(Error, 'prepareStackTrace', { value: originalHook, configurable: true });
  try {
    return error.stack;
  } finally {
    Object.defineProperty(Error, 'prepareStackTrace', hook);
  }
}
const originalHook = Error.prepareStackTrace;

/** Until the first timeout, a `catch` that ignores its error has nothing to ask. */
function alertCatches(): void {
  const limits = runningLimits();
  if (limits) limits.native.alarm[Cell.TimedOut] = 1;
}

/** Logs a timeout, and notes whose request to fail if nobody catches it. In audit mode, call it and do not throw. */
export function reportTimeout(error: TimeoutError, owner: Owner | undefined, extra: object = {}): void {
  const { name, code, kind, budgetMs, elapsedMs, operation, message } = error;
  const stack = plainStack(error);
  const enforced = activeSettings()?.mode !== 'audit';
  blame(error, owner);
  alertCatches();
  releaseLeftovers();
  if (!owner) noteUnownedError();
  const fields = {
    message,
    name,
    code,
    kind,
    budgetMs,
    elapsedMs,
    operation,
    stack,
    package: installedName(culpritOf(stack) ?? ''),
    enforced,
  };
  noteThrown(error, { enforced, ...extra });
  publish('timeout', { ...fields, ...extra }, owner);
}
