import type { Socket } from 'node:net';
import { wrap } from '../../host/wrap.js';
import { parseAddressRule } from '../../io/address.js';
import { CLIENTS, connectionTo } from '../../io/destinations.js';
import { socketOptions, withDispatcher } from '../../io/dispatchers.js';
import { type DatagramSocket, datagramConnectUse, datagramSendUse, urlUse } from '../../io/network-uses.js';
import type { Use } from '../../io/use.js';
import { type AnyFunction, apply } from '../../kernel/primordials.js';
import { type BuiltPolicy, Policy, invalidPolicy } from '../policy.js';
import { failConnection } from '../rules/call-outcomes.js';
import { denial } from '../rules/denial.js';
import type { Reason, RuleContext } from '../rules/rule.js';
import { confinedTo } from './confinement.js';
import { checkList } from './options.js';

const DATAGRAM_USES = { connect: datagramConnectUse, send: datagramSendUse, sendto: datagramSendUse };

/** Lets the library connect only to these hosts. Entries are written as in a `net` grant. */
export function hostAllowList(hosts: readonly string[]): BuiltPolicy {
  checkList('The argument of hostAllowList()', hosts, 'api.example.com:443');
  const odd = hosts.find((entry) => !entry.startsWith('unix:') && parseAddressRule(entry)?.scope !== 'any');
  if (odd !== undefined) {
    const forms = 'example.com, example.com:443, *.example.com, 10.0.0.0/8 or unix:/run/app.sock';
    throw invalidPolicy(`hostAllowList() cannot read "${odd}". Write it like ${forms}.`);
  }
  const refuse = confinedTo({ net: hosts });
  const reasonFor = (use: Use | undefined): Reason | undefined => use && refuse(use);
  const policy = new Policy({ optional: true });

  function errorFor(use: Use | undefined, context: RuleContext): Error | undefined {
    const reason = reasonFor(use);
    return reason ? denial(context, reason) : undefined;
  }

  for (const [member, useOf] of Object.entries(CLIENTS)) {
    policy
      .before(member)
      .if((_module, args) => reasonFor(useOf(args)))
      .deny((_module, args) => reasonFor(useOf(args))!);
  }

  const withChecks = (init: object, context: RuleContext): object =>
    withDispatcher(init, (pool, options, handler) => {
      const error = errorFor(urlUse(options.origin), context);
      if (error) throw error;
      return pool.dispatch(options, handler);
    });

  policy.before('fetch').args((_global, [input, init], context) => [input, withChecks(init ?? {}, context)]);
  for (const member of ['WebSocket', 'EventSource', 'http.WebSocket']) {
    policy.before(member).args((_global, [url, init], context) => [url, withChecks(socketOptions(init), context)]);
  }

  // The undici package sends these through the pool of the whole process, whose sockets are made outside the boundary.
  for (const name of ['fetch', 'request', 'stream', 'pipeline', 'connect', 'upgrade']) {
    policy.before(`undici.${name}`).args((_undici, [target, ...rest], context) => {
      const given = typeof rest[0] === 'function' ? undefined : rest.shift();
      // One object may serve as both the URL and the options.
      if (!given && name !== 'fetch' && typeof target === 'object' && !(target instanceof URL))
        return [withChecks(target, context), undefined, ...rest];
      return [target, withChecks(given ?? {}, context), ...rest];
    });
  }

  // An old-style subclass calls its parent as a function, which returns nothing.
  for (const member of ['net.Socket', 'net.Stream', 'tls.TLSSocket']) {
    policy.after(member).do((self, _args, made, context) => {
      checkCalls((made ?? self) as Socket, 'connect', (args) => errorFor(connectionTo(args), context), failConnection);
    });
  }
  for (const member of ['dgram.createSocket', 'dgram.Socket']) {
    policy.after(member).do((self, _args, made, context) => {
      const socket: DatagramSocket & NodeJS.EventEmitter = made ?? self;
      for (const [name, useOf] of Object.entries(DATAGRAM_USES)) {
        checkCalls(socket, name, (args) => errorFor(useOf(socket, args), context), failDatagram);
      }
    });
  }
  return policy.build();
}

function checkCalls<Target extends object>(
  target: Target,
  name: string,
  check: (args: unknown[]) => Error | undefined,
  fail: (target: Target, error: Error, args: unknown[]) => unknown,
): void {
  const layer = (next: AnyFunction): AnyFunction =>
    function (this: Target, ...args: unknown[]): unknown {
      const error = check(args);
      return error ? fail(this, error, args) : apply(next, this, args);
    };
  wrap(target, name, layer, 'policies');
}

function failDatagram(socket: NodeJS.EventEmitter, error: Error, args: unknown[]): void {
  const callback = args.at(-1);
  process.nextTick(() => (typeof callback === 'function' ? callback(error) : socket.emit('error', error)));
}
