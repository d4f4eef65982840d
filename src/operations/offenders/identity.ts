// Names the client behind a request: by its address, by a forwarded header or by the program's key function. A client
// must not be able to choose its own name, so a forwarded header counts only if it comes from a trusted proxy.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { OffendersConfig } from '../../config/sections/operations.js';
import { isInSubnets } from '../../io/address.js';
import { type Owner, warn } from '../../kernel/events.js';
import { addressKey, isPrivate, parseAddress } from './address.js';
import { nearestClient } from './forwarded.js';
import { customKey } from './key-function.js';

export interface Client {
  /** The name under which it is banned. Absent when it must not be. */
  key: string | undefined;
  /** The address is a trusted proxy's, or there is none: the true client is unknown. */
  hidden?: boolean;
  exempt?: boolean;
  private?: boolean;
  /** It sent a forwarded header, and is not a trusted proxy. */
  forwards?: boolean;
  /** It came through a trusted proxy with so many headers that Node may have dropped the proxy's. */
  overflows?: boolean;
}

const MAX_CACHED = 4096;
const HIDDEN: Client = { key: undefined, hidden: true };
const UNREADABLE: Client = { ...HIDDEN };
/** The system forgets the address of a peer that resets its connection, so all who do that share one name. */
const DISCONNECTED: Client = { key: 'disconnected' };
const OVERFLOWING: Client = { key: undefined, overflows: true };
const NODE_MAX_HEADERS = 1000;

/** Some releases of Node drop the headers past their limit without a word, from `rawHeaders` too. A proxy's come last. */
function mayHaveLostHeaders(request: IncomingMessage, socket: Socket | undefined): boolean {
  const set = (socket as { server?: { maxHeadersCount?: unknown } } | undefined)?.server?.maxHeadersCount;
  // This is how Node turns the setting into a count of names and values. 0 means no limit.
  const limit = (typeof set === 'number' ? set : NODE_MAX_HEADERS) << 1;
  return limit > 0 && request.rawHeaders?.length >= limit && request.httpVersionMajor < 2;
}

export function warnOfProxy(key: string): void {
  warn(
    'STANCHION_UNTRUSTED_PROXY',
    `${key} sends forwarded headers and is not in offenders.trustedProxies. If it is your proxy, list it there: ` +
      'until then its clients count as one, and a ban shuts them all out.',
  );
}

/** Makes the function that says who sent a request. It runs before the program can change the request. */
export function clientIdentifier(
  config: OffendersConfig,
): (owner: Owner, headers: IncomingHttpHeaders | undefined) => Client {
  const { trustedProxies = [], exempt = [], forwardedHeader = 'x-forwarded-for' } = config;
  const header = forwardedHeader.toLowerCase();
  const proxies = trustedProxies.filter((proxy) => proxy !== 'unix');
  const unixPeer = trustedProxies.includes('unix') ? HIDDEN : UNREADABLE;
  const cache = new Map<string, Client>();

  /** HIDDEN for a trusted proxy. */
  function clientAt(text: string): Client {
    let client = cache.get(text);
    if (client) return client;
    const address = parseAddress(text);
    if (!address) return UNREADABLE;
    if (isInSubnets(address, proxies)) client = HIDDEN;
    else if (isInSubnets(address, exempt)) client = { key: undefined, exempt: true };
    else client = { key: addressKey(address), private: isPrivate(address) };
    if (cache.size >= MAX_CACHED) cache.clear();
    // The copy keeps a slice from holding the whole header in memory.
    cache.set(Buffer.from(text).toString(), client);
    return client;
  }
  const isProxy = (hop: string): boolean => clientAt(hop) === HIDDEN;

  function byAddress(socket: Socket | undefined, headers: IncomingHttpHeaders, request?: IncomingMessage): Client {
    const remote = socket?.remoteAddress;
    const peer = remote ? clientAt(remote) : socket?.localAddress ? DISCONNECTED : unixPeer;
    const forwarded = headers[header];
    if (peer === HIDDEN) {
      if (request && mayHaveLostHeaders(request, socket)) return OVERFLOWING;
      const hop = typeof forwarded === 'string' ? nearestClient(header, forwarded, isProxy) : undefined;
      return hop === undefined ? HIDDEN : clientAt(hop);
    }
    if (!remote || !peer.key) return peer;
    if (!(forwarded ?? headers['x-forwarded-for'] ?? headers.forwarded ?? headers['x-real-ip'])) return peer;
    if (peer.private) warnOfProxy(peer.key);
    return { key: peer.key, forwards: true };
  }

  return ({ request, connection }, headers) => {
    const client = byAddress(connection.socket, request?.headers ?? headers ?? Object.create(null), request);
    const key = client.exempt || client.overflows || !request ? undefined : customKey(request, client.key);
    return key === undefined ? client : { key };
  };
}
