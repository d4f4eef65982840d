// Gives an owner to outbound calls that serve one caller only, though the connection or process behind them has none.
import type { ClientRequest } from 'node:http';
import type { Duplex } from 'node:stream';
import { whenBuiltinLoads } from '../host/builtins.js';
import { wrapEmit, wrapBuiltin } from '../host/wrap.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { emitFor } from './emit.js';
import { answerable, currentOwner, ownerOf, setOwner } from './owner.js';
import { markTrail } from './trail.js';

/** A reply that nobody goes on to read would keep its connection out of the pool for ever. */
function emitOrBreak(this: ClientRequest, emit: AnyFunction, args: unknown[]): unknown {
  let threw = true;
  try {
    const result: unknown = apply(emit, this, args);
    threw = false;
    return result;
  } finally {
    if (threw) markTrail().brokenStreams.push(this as unknown as Duplex);
  }
}

const callEmit = (next: () => AnyFunction): AnyFunction =>
  function emit(this: ClientRequest, ...args: unknown[]): unknown {
    const owner = answerable(ownerOf(this));
    if (!owner) return apply(next(), this, args);
    if (args[0] === 'response') setOwner(args[1] as object, owner);
    return emitFor(owner, emitOrBreak, this, [next(), args], false);
  };

/** A call's constructor sets its `agent` first, while the caller is still on the stack. */
function ownHttpCalls({ ClientRequest: { prototype } }: typeof import('node:http')): void {
  wrapEmit(prototype, callEmit);
  Object.defineProperty(prototype, 'agent', {
    configurable: true,
    set(this: ClientRequest, value: unknown): void {
      Object.defineProperty(this, 'agent', { value, writable: true, enumerable: true, configurable: true });
      const owner = currentOwner();
      if (owner) setOwner(this, owner);
    },
  });
}

/** `exec` calls `execFile`. The child has ended by the time of the callback, so nothing shared is left to break. */
function ownCommandCallbacks(childProcess: object): void {
  wrapBuiltin(childProcess, 'execFile', (next) => {
    return function (this: unknown, ...args: unknown[]): unknown {
      const owner = currentOwner();
      const at = args.findIndex((each) => typeof each === 'function');
      const callback = args[at] as AnyFunction;
      if (!owner || at === -1) return apply(next, this, args);
      args[at] = (...results: unknown[]): unknown =>
        answerable(owner) ? emitFor(owner, callback, undefined, results, false) : apply(callback, undefined, results);
      return apply(next, this, args);
    };
  });
}

export function installOutboundHooks(): void {
  whenBuiltinLoads('http', ownHttpCalls);
  whenBuiltinLoads('child_process', ownCommandCallbacks);
}
