import { AsyncLocalStorage } from 'node:async_hooks';
import { whenBuiltinLoads } from '../host/builtins.js';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, apply, defineProperty, getPrototypeOf } from '../kernel/primordials.js';

/** Sees a request before any of the program's code. It returns true once it has answered the request itself. */
export type RequestGate = (owner: Owner) => boolean;

const gates: RequestGate[] = [];
let storage: AsyncLocalStorage<Owner> | undefined;
let handling: Owner | undefined;

export function addRequestGate(gate: RequestGate): void {
  gates.push(gate);
}

/** From now on, follows each new request through timers and awaits. */
export function trackRequests(): void {
  storage ??= new AsyncLocalStorage();
}

/** The request that the running code surely works for. */
export function currentOwner(): Owner | undefined {
  return handling ?? storage?.getStore();
}

export function installRequestHooks(): void {
  whenBuiltinLoads<typeof import('node:net')>('net', ({ Server: { prototype } }) => {
    function emit(this: unknown, ...args: unknown[]): unknown {
      const inherited = getPrototypeOf(prototype).emit as AnyFunction;
      if (args[0] !== 'request' && args[0] !== 'upgrade') return apply(inherited, this, args);
      const owner = { request: args[1], response: args[0] === 'request' ? args[2] : undefined } as Owner;
      if (gates.some((gate) => gate(owner))) return true;
      handling = owner;
      try {
        return storage ? storage.run(owner, apply, inherited, this, args) : apply(inherited, this, args);
      } finally {
        handling = undefined;
      }
    }
    defineProperty(prototype, 'emit', { value: emit, writable: true, configurable: true });
  });
}
