// Knows which request the running code works for, and says nothing unless it is sure.
import { AsyncLocalStorage } from 'node:async_hooks';
import { activeSettings } from '../config/active.js';
import { whenBuiltinLoads } from '../host/builtins.js';
import { wrapEmit } from '../host/emitters.js';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';

const { setImmediate } = globalThis;

let storage: AsyncLocalStorage<Owner | undefined> | undefined;
/** The request whose handler is on the stack. Knowing it costs nothing. */
let handling: Owner | undefined;
let servesRequests = false;

/** Emitters that one request may create and many then share. */
const SHARED_EMITTERS = { net: 'Socket', dgram: 'Socket', child_process: 'ChildProcess', worker_threads: 'Worker' };

/**
 * A database client handles everyone's replies in the context of whoever opened its connection. So events of shared
 * emitters belong to nobody. A promise that they settle still resumes in the context of the request that awaits it.
 */
function disownSharedEmitters(context: AsyncLocalStorage<Owner | undefined>): void {
  for (const [builtin, name] of Object.entries(SHARED_EMITTERS)) {
    whenBuiltinLoads<Record<string, { prototype: object }>>(builtin, (exports) => {
      wrapEmit(exports[name]!.prototype, (emit, emitter, args) =>
        context.getStore() ? context.run(undefined, apply, emit, emitter, args) : apply(emit, emitter, args),
      );
    });
  }
}

/** From now on, follows each new request through timers and awaits, unless the config forbids it. */
export function trackRequests(): void {
  if (storage || activeSettings()?.config.timeouts?.trackRequests === false) return;
  storage = new AsyncLocalStorage();
  disownSharedEmitters(storage);
}

/** Tracking costs a few percent, so by default it waits for the first timeout or denial that needed it. */
export function noteUnownedError(): void {
  if (servesRequests && !storage) setImmediate(trackRequests);
}

export function currentOwner(): Owner | undefined {
  if (handling) return handling;
  const owner = storage?.getStore();
  // What outlives its request, such as an interval that it started, may be working for anyone by now.
  return owner?.response?.writableEnded === false ? owner : undefined;
}

/** Calls `callee` on behalf of `owner`. */
export function runFor(owner: Owner, callee: AnyFunction, self: object, args: unknown[]): unknown {
  const outer = handling;
  servesRequests = true;
  handling = owner;
  try {
    return storage ? storage.run(owner, apply, callee, self, args) : apply(callee, self, args);
  } finally {
    handling = outer;
  }
}
