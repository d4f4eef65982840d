// Guards `net` on TCP and Unix sockets. TLS, HTTP and HTTP/2 all connect through `net.Socket`, so one guard there
// covers them. An HTTP agent reuses its sockets, so each of its requests is checked as well.
import type { Agent, ClientRequest } from 'node:http';
import type { Server, Socket } from 'node:net';
import { addressUse, connectUse, socketFileUse } from '../../io/network-uses.js';
import { type AnyFunction, apply, defineProperty, getPrototypeOf } from '../../kernel/primordials.js';
import { type Call, authority, callAt, callBy, check, currentCall, runInCall } from '../authority.js';
import type { Use } from '../../io/use.js';
import { callPastTracer } from '../tracers.js';
import { checkAddress } from './addresses.js';
import { callForFetch, guardWebSocket } from './fetch.js';
import { before, guard, oncePer, requires } from './inspect.js';

type Options = Record<string, unknown>;
type Net = typeof import('node:net') & { _normalizeArgs(args: unknown[]): [Options, unknown] };

const { nextTick } = process;

/** A copy whose address cannot change between the check and the call. */
function pinAddress(options: Options): Options {
  const { host, port, path } = options;
  const copy = Object.assign(Object.create(getPrototypeOf(options)) as Options, options);
  for (const [key, value] of Object.entries({ host, port, path })) {
    if (key in options)
      Object.defineProperty(copy, key, { value, enumerable: true, writable: true, configurable: true });
  }
  return copy;
}

/** A socket may connect again, for someone else. */
const lookupWatchers = new WeakMap<Socket, AnyFunction>();

/** A name that is allowed may still lead to an address that is denied. */
function watchLookups(socket: Socket, call: Call, port: unknown): void {
  const inspect = (_: unknown, address: unknown): void => {
    const use = typeof address === 'string' ? addressUse('resolved', address, port) : undefined;
    const error = use && !socket.destroyed && check(callBy(call.actor, inspect), use);
    if (error) socket.destroy(error);
  };
  lookupWatchers.set(socket.on('lookup', inspect), inspect);
}

function guardConnect(net: Net): void {
  const normalize = net._normalizeArgs;
  const [mark] = Object.getOwnPropertySymbols(normalize([]));
  guard(net.Socket.prototype, 'connect', (next) => {
    return function checked(this: Socket, ...args: unknown[]): unknown {
      const earlier = lookupWatchers.get(this);
      if (earlier && !this.connecting) this.off('lookup', earlier);
      let call = callPastTracer(checked, net.Socket.prototype.connect);
      if (call.actor.exempt) return runInCall(call, next, this, args);
      const [given, listener] = Array.isArray(args[0]) && mark! in args[0] ? args[0] : normalize(args);
      const options = pinAddress(given);
      if (options.port === undefined && options.path == null) return apply(next, this, [options]);
      const use = connectUse(options, options.path);
      if (!currentCall() && call.actor.kind === 'unowned') call = callForFetch(use, checked) ?? call;
      const error = checkAddress(call, use, checked);
      if (error) {
        // A lookup that fails takes the socket, and TLS or HTTP/2 above it, through their usual steps.
        const lookup = (_host: unknown, _options: unknown, done: AnyFunction): void => nextTick(done, error);
        // An inherited `path` would have Node connect there with no lookup.
        return apply(next, this, [{ __proto__: null, host: 'denied.invalid', port: 1, lookup }]);
      }
      if (use.kind === 'connect' && !net.isIP(String(options.host))) watchLookups(this, call, options.port);
      return runInCall(call, next, this, listener ? [options, listener] : [options]);
    };
  });
}

/** Undefined for a handle or descriptor that is open already. */
function listenUse(options: Options): Use | undefined {
  const isNative = (handle: unknown): boolean => typeof (handle as Options | undefined)?.getAsyncId === 'function';
  if (isNative(options) || isNative(options._handle) || isNative(options.handle)) return undefined;
  if (typeof options.fd === 'number' && options.fd >= 0) return undefined;
  if (options.port === undefined && typeof options.path === 'string') return socketFileUse(options.path);
  return addressUse('listen', String(options.host || '0.0.0.0'), options.port);
}

/**
 * `_listen2` binds a port without going through `listen`. Node 27 prints DEP0208 if `listen` finds it replaced, so
 * Node's own code reads the original, and everyone else the guard. See https://github.com/nodejs/node/pull/64794.
 */
function guardListenAlias(prototype: Server & { _listen2?: AnyFunction }, inspect: Parameters<typeof before>[2]): void {
  const { _listen2: original } = prototype;
  if (!original) return;
  const guarded = { _listen2: original };
  before(guarded, '_listen2', inspect);
  const get = (): AnyFunction =>
    authority.stack.isCalledFrom(get, 'node:net', /^_listen2\b/) ? original : guarded._listen2;
  defineProperty(prototype, '_listen2', {
    get,
    set(value: unknown) {
      defineProperty(this, '_listen2', { value, enumerable: true, writable: true, configurable: true });
    },
  });
}

function guardListen(net: Net): void {
  guard(net.Server.prototype, 'listen', (next) => {
    return function checked(this: Server, ...args: unknown[]): unknown {
      const call = callAt(checked, 'net');
      if (call.actor.exempt) return runInCall(call, next, this, args);
      const isPlain = typeof args[0] === 'object' && args[0] !== null && getPrototypeOf(args[0]) === Object.prototype;
      if (isPlain) args[0] = pinAddress(args[0] as Options);
      const use = listenUse(net._normalizeArgs(args)[0]);
      const error = use && checkAddress(call, use, checked);
      if (!error) return runInCall(call, next, this, args);
      nextTick(() => this.emit('error', error));
      return this;
    };
  });

  const demandListen = (checked: AnyFunction, use: Use | undefined): void => {
    const error = use && checkAddress(callAt(checked, 'net'), use, checked);
    if (error) throw error;
  };
  before(net, '_createServerHandle', (checked, [host, port, , fd]) =>
    demandListen(checked, listenUse(port === -1 ? { path: host, fd } : { host, port, fd })),
  );
  guardListenAlias(net.Server.prototype, (checked, [host, port, , , fd]) =>
    demandListen(checked, listenUse(port === -1 ? { path: host, fd } : { host, port, fd })),
  );
  before(net, 'BoundSocket', (checked, args) => {
    if (typeof args[0] === 'symbol') return;
    const { host, port, path } = (args[0] = pinAddress((args[0] ?? {}) as Options));
    demandListen(checked, listenUse(path === undefined ? { host, port } : { path }));
  });
}

export function guardNet(net: Net): void {
  guardConnect(net);
  guardListen(net);
}

/** A pooled socket is never connected again, so each request is checked as it joins the pool's queue. */
const guardPool = oncePer((prototype: Agent) => {
  const calls = new WeakMap<object, Call>();
  guard(prototype, 'addRequest', (next) => {
    return function checked(this: Agent & { options: Options }, request: ClientRequest, ...rest: unknown[]): unknown {
      const call = callAt(checked, 'net');
      calls.set(request, call);
      if (!call.actor.exempt) {
        const given =
          typeof rest[0] === 'string' ? { host: rest[0], port: rest[1] } : (rest[0] = { ...(rest[0] as Options) });
        const options: Options = { ...given, ...this.options };
        const error = checkAddress(call, connectUse(options, options.socketPath), checked);
        if (error) return void (request.onSocket as AnyFunction)(undefined, error);
      }
      return runInCall(call, next, this, [request, ...rest]);
    };
  });
  // A request that had to wait gets its socket later, with no caller on the stack.
  guard(prototype, 'createSocket', (next) => {
    return function checked(this: Agent, ...args: unknown[]): unknown {
      const call = calls.get(args[0] as object) ?? callBy(authority.stack.caller(checked), checked);
      return runInCall(call, next, this, args);
    };
  });
});

export function guardAgent(http: typeof import('node:http')): void {
  const { Agent } = http;
  guardWebSocket(http);
  requires(http, 'setGlobalProxyFromEnv', 'net', "a proxy for everyone's requests", 'anything');
  guardPool(Object.hasOwn(Agent.prototype, 'addRequest') ? Agent.prototype : getPrototypeOf(Agent.prototype));
}
