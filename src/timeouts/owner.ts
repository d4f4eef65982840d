// Knows which request the running code works for, and says nothing unless it is sure.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { IncomingMessage, ServerResponse } from 'node:http';
import timers from 'node:timers';
import { activeSettings } from '../config/active.js';
import { whenBuiltinLoads } from '../host/builtins.js';
import { type ContinuationLocal, continuationLocal, nodeCarriesLocals } from '../host/continuation-local.js';
import { replaceEmit } from '../host/emitters.js';
import { intercept, interceptMany } from '../host/intercept.js';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';

const { setImmediate } = globalThis;

/**
 * What a request's timers and promises hold. It is emptied when the reply is out, or else a keep-alive timer or a
 * cache's would keep the whole request in memory.
 */
interface Ticket {
  owner: Owner | undefined;
}

export interface TrackedOwner extends Owner {
  ticket: Ticket;
}

/** A private field would be tidier, but V8 is slow to find that an object lacks one. */
const OWNER = Symbol('stanchion.owner');
type Request = IncomingMessage & { [OWNER]?: TrackedOwner };

export const ownerOf = (request: Request | undefined): TrackedOwner | undefined => request && request[OWNER]!;

export function createOwner(request: Request, response: ServerResponse | undefined): TrackedOwner {
  const owner: TrackedOwner = { request, response, ticket: { owner: undefined } };
  // What an upgraded connection sets going may be working for anyone.
  if (response) owner.ticket.owner = owner;
  return (request[OWNER] = owner);
}

/** Call it once the request's reply is out. */
export function releaseOwner(owner: TrackedOwner | undefined): void {
  if (owner) owner.ticket.owner = undefined;
}

/** Absent if the config forbids tracking. */
let local: ContinuationLocal<Ticket> | undefined;
/** Takes over from `local` where that cannot follow a request into the callbacks of I/O. */
let storage: AsyncLocalStorage<Ticket | undefined> | undefined;
/** The request whose handler is on the stack. */
let handling: Owner | undefined;
let servesRequests = false;

function currentTicket(): Ticket | undefined {
  return servesRequests ? (storage?.getStore() ?? local?.get()) : undefined;
}

export function currentOwner(): Owner | undefined {
  if (handling) return handling;
  const owner = currentTicket()?.owner;
  // What outlives its request, such as an interval that it started, may be working for anyone by now.
  return owner?.response?.writableEnded === false ? owner : undefined;
}

function runWith(ticket: Ticket | undefined, callee: AnyFunction, self: unknown, args: unknown[]): unknown {
  if (storage) return storage.run(ticket, apply, callee, self, args);
  return local ? local.run(ticket, callee, self, args) : apply(callee, self, args);
}

/** Calls `callee` on behalf of `owner`. */
export function runFor(owner: TrackedOwner, callee: AnyFunction, self: object, args: unknown[]): unknown {
  const outer = handling;
  servesRequests = true;
  handling = owner;
  try {
    return runWith(owner.ticket, callee, self, args);
  } finally {
    handling = outer;
  }
}

/** Emitters that one request may create and many then share. */
const SHARED_EMITTERS = { net: 'Socket', dgram: 'Socket', child_process: 'ChildProcess', worker_threads: 'Worker' };

/**
 * A database client handles everyone's replies in the context of whoever opened its connection. So events of shared
 * emitters belong to nobody. A promise that they settle still resumes in the context of the request that awaits it.
 */
const sharedEmit = (next: () => AnyFunction): AnyFunction =>
  function emit(this: object, ...args: unknown[]): unknown {
    if (currentTicket()?.owner === undefined) return apply(next(), this, args);
    // A request that began before `storage` did is still in `local`.
    return local!.run(undefined, () => runWith(undefined, next(), this, args), undefined, []);
  };

const bindTo = (ticket: Ticket, callback: AnyFunction): AnyFunction =>
  function (this: unknown, ...args: unknown[]): unknown {
    return ticket.owner === undefined ? apply(callback, this, args) : local!.run(ticket, callback, this, args);
  };

/** Makes a callback that `schedule` is given run for the request that gave it. */
const carryTicket = (schedule: AnyFunction): AnyFunction =>
  function (this: unknown, ...args: unknown[]): unknown {
    const ticket = servesRequests ? local!.get() : undefined;
    const callback = args[0];
    if (ticket?.owner !== undefined && typeof callback === 'function')
      args[0] = bindTo(ticket, callback as AnyFunction);
    return apply(schedule, this, args);
  };

/** V8 carries a request through promises only. Async hooks would do the rest, but slow down every promise. */
function followTimersAndTicks(): void {
  for (const name of ['setTimeout', 'setInterval', 'setImmediate'] as const) {
    const isShared = globalThis[name] === timers[name];
    intercept(timers, name, 'timeouts', carryTicket);
    if (isShared) Reflect.set(globalThis, name, timers[name]);
    else intercept(globalThis, name, 'timeouts', carryTicket);
  }
  intercept(globalThis, 'queueMicrotask', 'timeouts', carryTicket);
  intercept(process, 'nextTick', 'timeouts', carryTicket);
}

/** Follows each request through awaits, timers and ticks, unless the config forbids it. */
export function installOwnership(): void {
  if (activeSettings()?.config.timeouts?.trackRequests === false) return;
  local = continuationLocal();
  for (const [builtin, name] of Object.entries(SHARED_EMITTERS)) {
    whenBuiltinLoads<Record<string, { prototype: object }>>(builtin, (exports) =>
      replaceEmit(exports[name]!.prototype, sharedEmit),
    );
  }
  if (!nodeCarriesLocals) interceptMany(followTimersAndTicks);
}

/** From now on, follows each new request into the callbacks of I/O too, on a Node that needs async hooks for that. */
export function trackRequests(): void {
  if (local && !nodeCarriesLocals) storage ??= new AsyncLocalStorage();
}

/** Async hooks cost a few percent, so by default they wait for the first timeout or denial that needed them. */
export function noteUnownedError(): void {
  if (servesRequests && !storage && !nodeCarriesLocals) setImmediate(trackRequests);
}
