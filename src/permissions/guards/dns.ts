import { addressUse, hostOf } from '../../io/network-uses.js';
import { type AnyFunction, apply } from '../../kernel/primordials.js';
import { callAt, check, runInCall } from '../authority.js';
import { core } from '../sealed-realm.js';
import { hasCleared } from './addresses.js';
import { before, guard, oncePer, whenRead } from './inspect.js';
import { guardOpenFact } from './system.js';

type Dns = { Resolver: { prototype: object } };

const { nextTick } = process;
const QUERY = /^(lookup|lookupService|resolve\w*|reverse)$/;

function guardQuery(owner: object, key: string, promises: boolean): void {
  guard(owner, key, (next: AnyFunction) => {
    return function checked(this: unknown, ...args: unknown[]): unknown {
      const name = args[0];
      if (typeof name !== 'string' || name === '') return apply(next, this, args);
      const host = hostOf(name);
      // These are answered without asking any server.
      if (key === 'lookup' && host && (host === 'localhost' || core.isAddress(host))) return apply(next, this, args);
      const call = callAt(checked, 'net');
      const isClear = call.actor.exempt || (host !== undefined && hasCleared(call, host));
      const kind = host === undefined ? 'anything' : 'lookup';
      const error = isClear ? undefined : check(call, { permission: 'net', kind, resource: host ?? name }, checked);
      if (!error) return runInCall(call, next, this, args);
      if (promises) return Promise.reject(error);
      const callback = args.at(-1);
      if (typeof callback !== 'function') throw error;
      return nextTick(callback, error);
    };
  });
}

/** Queries go to these servers from then on. */
function demandServers(checked: AnyFunction, args: unknown[]): void {
  const [servers] = args;
  if (!Array.isArray(servers)) return;
  // Node skips the holes of a sparse list.
  for (const server of (args[0] = [...servers].filter((_, index) => index in servers))) {
    const [, host = String(server), port = 53] = /^(\[.+\]|[^:]+):(\d+)$/.exec(String(server)) ?? [];
    const error = check(callAt(checked, 'net'), addressUse('connect', host, port), checked);
    if (error) throw error;
  }
}

const guardServers = oncePer((owner: object) => {
  before(owner, 'setServers', demandServers);
  guardOpenFact(owner, 'getServers', 'networkInterfaces');
});

function guardResolvers(dns: Dns, promises: boolean): void {
  // The module's own `resolve` functions are bound copies, and `setServers` binds new ones from the prototype.
  for (const owner of [dns, dns.Resolver.prototype]) {
    for (const key of Object.getOwnPropertyNames(owner)) if (core.matches(QUERY, key)) guardQuery(owner, key, promises);
  }
  guardOpenFact(dns, 'getServers', 'networkInterfaces');
  guardServers(Object.getPrototypeOf(dns.Resolver.prototype));
}

export const guardDnsPromises = oncePer((dns: Dns) => guardResolvers(dns, true));

export function guardDns(dns: Dns): void {
  guardResolvers(dns, false);
  whenRead(dns, 'promises', guardDnsPromises);
}
