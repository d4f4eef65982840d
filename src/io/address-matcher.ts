// Matches a use of the network against a `net` list.
import { type AddressRule, namesHost, parseAddressRule } from './address.js';
import { PathMatcher, type Places } from './path-matcher.js';
import type { Matcher, Use } from './use.js';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];
const EVERY_INTERFACE = ['0.0.0.0', '[::]'];

/** The host and port of a `net` use. A lookup has no port. */
function splitAddress({ kind, resource }: Use): [host: string, port: number | undefined] {
  const colon = resource.lastIndexOf(':');
  return kind === 'lookup' ? [resource, undefined] : [resource.slice(0, colon), Number(resource.slice(colon + 1))];
}

/** Frameworks turn `localhost` into either address, and one interface is less than all of them. */
export function listensWithin(granted: string, host: string): boolean {
  return EVERY_INTERFACE.includes(granted) || (LOOPBACK.includes(granted) && LOOPBACK.includes(host));
}

export class AddressMatcher implements Matcher {
  readonly #rules: { rule: AddressRule; entry: string }[];
  readonly #sockets: PathMatcher;

  constructor(entries: readonly string[], places: Places) {
    const isSocket = (entry: string): boolean => entry.startsWith('unix:');
    this.#rules = entries
      .filter((entry) => !isSocket(entry))
      .map((entry) => ({ rule: parseAddressRule(entry)!, entry }));
    this.#sockets = new PathMatcher(
      entries.filter(isSocket).map((entry) => entry.slice(5)),
      places,
    );
  }

  #find(use: Use, test: (rule: AddressRule, host: string) => boolean): string | undefined {
    if (use.kind === 'socket-file') {
      const entry = this.#sockets.covering(use);
      return entry && `unix:${entry}`;
    }
    const [host, port] = splitAddress(use);
    const scope = use.kind === 'listen' ? 'listen' : 'any';
    const applies = (rule: AddressRule): boolean =>
      use.kind === 'lookup' || ((rule.scope === 'any' || rule.scope === scope) && (rule.port ?? port) === port);
    return this.#rules.find(({ rule }) => applies(rule) && test(rule, host))?.entry;
  }

  covering(use: Use): string | undefined {
    return this.#find(use, (rule, host) => {
      // A lookup carries its name out to any server, so leave to listen anywhere must not allow every name.
      if (use.kind === 'lookup' && rule.scope === 'listen') return rule.host === host;
      return namesHost(rule, host) || (use.kind === 'listen' && listensWithin(rule.host, host));
    });
  }

  touching(use: Use): string | undefined {
    return this.#find(use, (rule, host) => {
      if (use.kind === 'lookup' && (rule.port !== undefined || rule.scope === 'listen')) return false;
      // Connecting to the unspecified address reaches the loopback one.
      const isLocal = LOOPBACK.includes(host) || EVERY_INTERFACE.includes(host);
      return namesHost(rule, host) || (isLocal && LOOPBACK.some((alias) => namesHost(rule, alias)));
    });
  }
}
