// Keeps the asynchronous context in which each request arrived. A tracer has its span and scope there, and by the time
// that a fault is published the context may be gone, or be another request's.
import { AsyncResource } from 'node:async_hooks';
import type { Owner } from '../../kernel/events.js';
import { addRequestGate } from '../../requests/gates.js';

const CONTEXT = Symbol('context');
type Traced = Owner & { [CONTEXT]?: AsyncResource };

/** `isWanted` is asked for each request, so that a program with no tracer pays for nothing more. */
export function keepRequestContexts(isWanted: () => boolean): void {
  addRequestGate((owner: Traced) => {
    if (isWanted()) owner[CONTEXT] ??= new AsyncResource('STANCHION_REQUEST', { requireManualDestroy: true });
    return false;
  });
}

/** Where no context was kept, `work` runs in the present one. */
export function inRequestContext<Result>(owner: Traced | undefined, work: () => Result): Result {
  const context = owner?.[CONTEXT];
  return context ? context.runInAsyncScope(work) : work();
}
