// Guards `fetch` and `WebSocket`, which do not go through `http`.
import { disguise } from '../../host/wrap.js';
import { nodeLine } from '../../host/native.js';
import {
  type Dispatch,
  type Dispatcher,
  socketOptions,
  withDispatcher,
  withSharedPoolThrough,
} from '../../io/dispatchers.js';
import { PermissionError } from '../../kernel/errors.js';
import { type AnyFunction, apply, construct, defineProperty } from '../../kernel/primordials.js';
import { type Call, authority, callAt, callBy, runInCall } from '../authority.js';
import { core } from '../sealed-realm.js';
import { callPastTracer } from '../tracers.js';
import type { Principal } from '../judge/principals.js';
import type { Use } from '../../io/use.js';
import { checkAddress } from './addresses.js';
import { guard, oncePer, replaceLazyGlobal, whenRead } from './inspect.js';

const MOST_REMEMBERED = 4096;
/** For each address, who last had leave to send a request there. */
const senders = new Map<string, Principal>();

/** The pool may connect after the caller has left the stack. It does so for whoever sent the request. */
export function callForFetch({ resource }: Use, checked: AnyFunction): Call | undefined {
  const sender = senders.get(resource);
  return sender && authority.stack.isCalledFrom(checked, 'node:internal/deps/undici/')
    ? callBy(sender, checked)
    : undefined;
}

function demandOrigin(call: Call, origin: unknown): void {
  const { addressUse } = require('../../io/network-uses.js') as typeof import('../../io/network-uses.js');
  const { hostname, port, protocol } = new URL(String(origin));
  const use = addressUse('connect', hostname, port || (protocol === 'https:' ? 443 : 80));
  const error = checkAddress(call, use);
  if (error) throw error;
  if (senders.size >= MOST_REMEMBERED) senders.delete(senders.keys().next().value!);
  senders.set(use.resource, call.actor);
}

/** Anyone can reach the shared pool by its symbol. */
const guardSharedPool = oncePer((pool: Dispatcher) =>
  guard(pool, 'dispatch', (next) => {
    return function checked(this: unknown, options: { origin?: unknown }, handler: unknown): unknown {
      const call = callAt(checked);
      if (options?.origin) demandOrigin(call, options.origin);
      return runInCall(call, next, this, [options, handler]);
    };
  }),
);

function checkingEachRequest(call: Call, isShared: boolean): Dispatch {
  return (pool, options, handler) => {
    demandOrigin(call, options.origin);
    if (isShared) guardSharedPool(pool);
    return runInCall(call, pool.dispatch, pool, [options, handler]);
  };
}

const dispatchingFor = (call: Call, init: { dispatcher?: Dispatcher }): object =>
  withDispatcher(init, checkingEachRequest(call, init.dispatcher === undefined));

const isRequest = (input: unknown): input is Request =>
  (input as { [Symbol.toStringTag]?: string } | null | undefined)?.[Symbol.toStringTag] === 'Request';

/**
 * A dispatcher that a `Request` carries cannot be wrapped. Its own package is charged for the connections that it
 * opens, and the caller for the first URL and the one that answers.
 */
async function fetchRequest(
  call: Call,
  { url }: Request,
  init: object,
  send: (init: object) => Promise<Response>,
): Promise<Response> {
  const demandUrl = (text: string): void => {
    try {
      if (core.matches(/^https?:/, text)) demandOrigin(call, text);
    } catch (cause) {
      throw new TypeError('fetch failed', { cause });
    }
  };
  demandUrl(url);
  const sent = withSharedPoolThrough(checkingEachRequest(call, true), () => send(init));
  const response = await (sent ?? send(dispatchingFor(call, init)));
  try {
    if (response.redirected) demandUrl(response.url);
  } catch (error) {
    await response.body?.cancel();
    throw error;
  }
  return response;
}

/** `fetch` wraps every failure in a TypeError. Code that looks for either the error or its cause finds the denial. */
function unwrap(failure: { cause?: unknown }): never {
  if (!(failure?.cause instanceof PermissionError)) throw failure;
  const error = failure.cause;
  const cause = Object.assign(new Error(error.message), error);
  throw defineProperty(error, 'cause', { value: cause, writable: true, configurable: true });
}

function guardSocketClass(Class: AnyFunction): AnyFunction {
  function Guarded(url: unknown, init?: unknown): unknown {
    if (!new.target) return apply(Class, undefined, [url, init]);
    const call = callBy(authority.stack.caller(Guarded), Guarded);
    return construct(Class, [url, dispatchingFor(call, socketOptions(init))], new.target);
  }
  defineProperty(Class.prototype, 'constructor', { value: Guarded });
  return disguise(Guarded, Class);
}

export const guardWebSocket = (http: object): void => whenRead(http, 'WebSocket', guardSocketClass);

export function guardFetch(): void {
  guard(globalThis, 'fetch', (next) => {
    return function checked(this: unknown, input: unknown, init?: unknown): unknown {
      const { actor } = callPastTracer(checked, globalThis.fetch);
      const call = callBy(actor, checked);
      if (init != null && Object(init) !== init) return next(input, init);
      const options: { dispatcher?: Dispatcher } = init ?? {};
      const send = (given: object) => runInCall(call, next, this, [input, given]) as Promise<Response>;
      const mayCarryDispatcher = options.dispatcher === undefined && isRequest(input);
      const sent = mayCarryDispatcher ? fetchRequest(call, input, options, send) : send(dispatchingFor(call, options));
      return sent.catch(unwrap);
    };
  });
  // Node 20 has the class only behind a flag, and only as a global.
  if (nodeLine === 20) guardWebSocket(globalThis);
  else replaceLazyGlobal('WebSocket', () => process.getBuiltinModule('node:http').WebSocket);
}
