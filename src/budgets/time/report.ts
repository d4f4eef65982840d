// Announces a TimeoutError or a MemoryError, to the log and to the code that follows the error on its way through the
// program. It may run in the middle of a stall, so it calls none of the program's code.
import { activeSettings } from '../../config/active.js';
import { culpritOf } from '../../identity/culprit.js';
import { Cell } from '../../host/interrupt.js';
import { packageOfScript } from '../../identity/packages.js';
import type { Overrun } from '../../kernel/errors.js';
import { type Owner, publish } from '../../kernel/events.js';
import { noteDelivery } from '../../requests/delivery.js';
import { releaseLeftovers } from './leftovers.js';
import { noteThrown } from '../../requests/unwinding/watch.js';
import { runningLimits } from './limits.js';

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

function report(type: string, error: Overrun, owner: Owner | undefined, facts: object): void {
  const { name, code, message } = error;
  const stack = plainStack(error);
  const enforced = activeSettings()?.mode !== 'audit';
  noteDelivery(error, owner);
  // Until the first timeout, a `catch` that ignores its error has nothing to ask.
  const limits = runningLimits();
  if (limits) limits.native.alarm[Cell.TimedOut] = 1;
  releaseLeftovers();
  const fields = { message, name, code, stack, package: packageOfScript(culpritOf(stack)), enforced, ...facts };
  noteThrown(error, fields);
  publish(type, fields, owner);
}

/** Logs an error, and notes whose request to fail if nobody catches it. In audit mode, call it and do not throw. */
export function reportOverrun(error: Overrun, owner: Owner | undefined, extra: object = {}): void {
  if ('budgetMs' in error) {
    const { kind, budgetMs, elapsedMs, operation } = error;
    report('timeout', error, owner, { kind, budgetMs, elapsedMs, operation, ...extra });
  } else {
    report('memory', error, owner, { limitBytes: error.limitBytes, usedBytes: error.usedBytes, ...extra });
  }
}
