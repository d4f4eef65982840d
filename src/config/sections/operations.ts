import type { AddressRule } from '../../io/address.js';
import {
  type Reject,
  type Shape,
  type ValueOf,
  boolean,
  budget,
  described,
  duration,
  either,
  integer,
  isPackageName,
  list,
  object,
  path,
  record,
  refine,
  text,
} from '../shape.js';
import { suggest } from '../suggest.js';

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'QUERY'];
const everyMethod = (): string[] => (require('node:http') as typeof import('node:http')).METHODS;

export interface RouteBudget {
  /** Absent for every method. */
  method: string | undefined;
  /** Each is a literal, `:name`, or a final `*`. */
  segments: string[];
  budgetMs: number;
}

function toRoute(pattern: string, budgetMs: number, reject: Reject): RouteBudget {
  const refuse = (advice: string): never => reject(`has the route ${JSON.stringify(pattern.slice(0, 80))}. ${advice}`);
  const [, word, route] = /^(?:([a-z-]+)\s+)?(\/\S*)$/i.exec(pattern.trim()) ?? [];
  if (route === undefined) return refuse('Write a path, with or without a method, such as "POST /upload".');
  const method = word?.toUpperCase();
  if (method && !METHODS.includes(method) && !everyMethod().includes(method)) {
    refuse(`${method} is not an HTTP method. ${suggest(method, METHODS)}`);
  }
  if (/[?#]/.test(route)) refuse('Only the path is matched: remove the ? or # and what follows it.');
  const segments = route.split('/').filter(Boolean);
  for (const [index, segment] of segments.entries()) {
    const wildcard = segment === '*' && index === segments.length - 1;
    if (!wildcard && (/[*{}()[\]]/.test(segment) || /^:(?!\w+$)/.test(segment))) {
      refuse('Write :name for one whole segment, and end with /* for the rest of the path.');
    }
  }
  return { method, segments, budgetMs };
}

const routes = refine(record(budget), (budgets, reject) =>
  Array.from(budgets, ([pattern, budgetMs]) => toRoute(pattern, budgetMs, reject)),
);

const packages = refine(record(budget), (budgets, reject) => {
  const odd = [...budgets.keys()].find((name) => !isPackageName(name));
  return odd === undefined ? budgets : reject(`has "${odd}". Name a package, with no version, path or wildcard.`);
});

/** Keys of `timeouts` that set budgets by route and by package. */
export const budgetFields = {
  routes: described('Callback budgets by route, such as "POST /upload" or "/reports/*".', routes),
  packages: described("Callback budgets that apply while a package's code is on the stack.", packages),
};

function toNetwork(value: string, reject: Reject): AddressRule {
  const { parseSubnet } = require('../../io/address.js') as typeof import('../../io/address.js');
  return parseSubnet(value) ?? reject('must be an IP address or a range, such as "10.0.0.0/8" or "::1".');
}

const proxy = refine(text, (value, reject): AddressRule | 'unix' => {
  if (value === 'unix') return value;
  const network = toNetwork(value, reject);
  return !/\/0+\s*$/.test(value) ? network : reject('would let any client get another banned. List only your proxies.');
});

const storeUrl = refine(text, (value, reject) => {
  (require('../store-url.js') as typeof import('../store-url.js')).parseStoreUrl(value, reject);
  return value;
});

const storeVariable = refine(object({ env: text }), ({ env }, reject) =>
  env ? { env } : reject('must name a variable, as in { "env": "REDIS_URL" }.'),
);

const matching = (pattern: RegExp, expected: string): Shape<string> =>
  refine(text, (value, reject) => (pattern.test(value) ? value : reject(`must be ${expected}.`)));

const offenders = object({
  strikes: described('How many timeouts, crashes and memory errors earn a ban. Default: 3.', integer(1, 100)),
  loopTime: described('Time on the event loop, within `window`, that earns a ban. Default: off.', budget),
  window: described('How long a strike counts. Default: 10m.', duration),
  ban: described('How long a ban lasts. Default: 10m.', duration),
  store: described('A Redis or Valkey URL, or the variable that holds one.', either(storeUrl, storeVariable)),
  namespace: described(
    'Instances share bans when they have the same store and namespace. Default: stanchion.',
    matching(/^[\w.:-]{1,100}$/, 'a name made of letters, digits and . : _ -'),
  ),
  key: described('A module that exports a function from a request to the name of its client.', path),
  trustedProxies: described('Addresses, ranges or "unix" whose forwarded header is believed.', list(proxy)),
  forwardedHeader: described(
    'The header in which trusted proxies name the client. Default: x-forwarded-for.',
    matching(/^[\w-]+$/, 'the name of a header, such as "x-forwarded-for"'),
  ),
  exempt: described('Addresses and ranges that are never banned.', list(refine(text, toNetwork))),
  maxClients: described('How many bans, and clients with strikes, are kept. Default: 10000.', integer(1, 1_000_000)),
});

export type OffendersConfig = ValueOf<typeof offenders>;

const listenAddress = refine(text, (value, reject) => {
  const [, bracketed, plain, digits] = /^(?:\[([^\]]+)\]|([\w.-]+)):(\d{1,5})$/.exec(value.trim()) ?? [];
  const [host, port] = [bracketed ?? plain, Number(digits)];
  return host && port >= 1 && port <= 65_535 ? { host, port } : reject('must be host:port, such as "127.0.0.1:9464".');
});

const telemetry = object({
  prometheus: described('The host:port on which to serve /metrics.', listenAddress),
  openTelemetry: described('Report metrics and span events through @opentelemetry/api. Default: false.', boolean),
});

/** Top-level keys. */
export const operationsFields = {
  offenders: described('Ban clients whose requests time out. Absent: no bans.', offenders),
  telemetry,
};
