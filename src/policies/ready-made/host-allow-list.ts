import type { Socket } from 'node:net';
import { type AnyFunction, apply } from '../../kernel/primordials.js';
import { type BuiltPolicy, Policy } from '../policy.js';
import { failConnection } from '../rules/call-outcomes.js';
import { denial } from '../rules/denial.js';
import type { Reason, RuleContext } from '../rules/rule.js';
import {
  type Destination,
  allowList,
  connectionTo,
  datagramTo,
  requestTo,
  secureConnectionTo,
  sessionTo,
  urlTo,
} from './destinations.js';

interface Dispatcher {
  dispatch(options: { origin?: unknown; dispatcher?: unknown }, handler: object): unknown;
}

const CLIENTS: Record<string, (args: unknown[]) => Destination | undefined> = {
  'net.connect': connectionTo,
  'net.createConnection': connectionTo,
  'net.promises.connect': connectionTo,
  'tls.connect': secureConnectionTo,
  'http.request': (args) => requestTo(args, 80),
  'http.get': (args) => requestTo(args, 80),
  'http.ClientRequest': (args) => requestTo(args, 80),
  'https.request': (args) => requestTo(args, 443),
  'https.get': (args) => requestTo(args, 443),
  'http2.connect': sessionTo,
  fetch: ([input]) => urlTo(input),
};

const reasonFor = ({ resource }: Destination): Reason => ({ permission: 'net', resource });

const sharedPool = (version: number): unknown =>
  Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${version}`));

/** undici 8 changed the methods of a handler, and keeps a pool for each kind. */
const sharedDispatcher = (handler: object): Dispatcher =>
  (('onRequestStart' in handler && sharedPool(2)) || sharedPool(1)) as Dispatcher;

/** Lets the library connect only to these hosts. Entries are written as in a `net` grant. */
export function hostAllowList(hosts: readonly string[]): BuiltPolicy {
  const allows = allowList(hosts);
  const policy = new Policy({ optional: true });
  const refusal = (destination: Destination | undefined, context: RuleContext): Error | undefined =>
    destination && !allows(destination) ? denial(context, reasonFor(destination)) : undefined;

  for (const [member, destinationOf] of Object.entries(CLIENTS)) {
    policy
      .before(member)
      .if((_module, args) => {
        const destination = destinationOf(args);
        return destination && !allows(destination);
      })
      .deny((_module, args) => reasonFor(destinationOf(args)!));
  }

  // Each redirect is dispatched anew. `init` may be any object, so it is overlaid and not copied.
  function withCheckedDispatcher(init: { dispatcher?: Dispatcher }, context: RuleContext): object {
    const dispatcher: Dispatcher = {
      dispatch(options, handler) {
        const error = refusal(urlTo(options.origin), context);
        if (error) throw error;
        // Before version 8, undici leaves this in its copy of the options, and a newer pool refuses that.
        delete options.dispatcher;
        return (init.dispatcher ?? sharedDispatcher(handler)).dispatch(options, handler);
      },
    };
    return new Proxy(
      { ...init, dispatcher },
      { get: (_, key) => (key === 'dispatcher' ? dispatcher : Reflect.get(init, key)) },
    );
  }

  policy.before('fetch').args((_global, [input, init], context) => [input, withCheckedDispatcher(init ?? {}, context)]);
  for (const member of ['WebSocket', 'EventSource', 'http.WebSocket']) {
    policy.before(member).args((_global, [url, init], context) => {
      const isOptions = typeof init === 'object' && init !== null && !(Symbol.iterator in init);
      return [url, withCheckedDispatcher(isOptions ? init : init === undefined ? {} : { protocols: init }, context)];
    });
  }

  // The undici package sends these through the pool of the whole process, whose sockets are made outside the boundary.
  for (const name of ['fetch', 'request', 'stream', 'pipeline', 'connect', 'upgrade']) {
    policy.before(`undici.${name}`).args((_undici, [target, ...rest], context) => {
      const given = typeof rest[0] === 'function' ? undefined : rest.shift();
      // One object may serve as both the URL and the options.
      if (!given && name !== 'fetch' && typeof target === 'object' && !(target instanceof URL))
        return [withCheckedDispatcher(target, context), undefined, ...rest];
      return [target, withCheckedDispatcher(given ?? {}, context), ...rest];
    });
  }

  // An old-style subclass calls its parent as a function, which returns nothing.
  for (const member of ['net.Socket', 'net.Stream', 'tls.TLSSocket']) {
    policy.after(member).do((self, _args, made, context) => {
      guardMethod((made ?? self) as Socket, 'connect', (args) => refusal(connectionTo(args), context), failConnection);
    });
  }
  for (const member of ['dgram.createSocket', 'dgram.Socket']) {
    policy.after(member).do((self, _args, made, context) => {
      for (const name of ['connect', 'send', 'sendto']) {
        guardMethod(made ?? self, name, (args) => refusal(datagramTo(name, args, made ?? self), context), failDatagram);
      }
    });
  }
  return policy.build();
}

function guardMethod<Target extends object>(
  target: Target,
  name: string,
  check: (args: unknown[]) => Error | undefined,
  fail: (target: Target, error: Error, args: unknown[]) => unknown,
): void {
  const method = Reflect.get(target, name) as AnyFunction;
  function checked(this: Target, ...args: unknown[]): unknown {
    const error = check(args);
    return error ? fail(this, error, args) : apply(method, this, args);
  }
  Object.defineProperty(target, name, { value: checked, writable: true, configurable: true });
}

function failDatagram(socket: NodeJS.EventEmitter, error: Error, args: unknown[]): void {
  const callback = args.at(-1);
  process.nextTick(() => (typeof callback === 'function' ? callback(error) : socket.emit('error', error)));
}
