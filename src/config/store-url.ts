// Reads the URL of the store that holds bans: one server, a Sentinel group or a Redis Cluster.
import { StanchionError } from '../kernel/errors.js';
import { printable } from '../kernel/printable.js';

export interface Endpoint {
  /** An IPv6 address has no brackets here. */
  host: string;
  port: number;
}

export interface Login {
  username: string | undefined;
  password: string | undefined;
}

export interface StoreAddress extends Login {
  /** Servers to start from, any of which will do. With `sentinel` they are the sentinels. */
  seeds: Endpoint[];
  sentinel: (Login & { name: string }) | undefined;
  tls: boolean;
  db: number;
  /** The version of IP to use, or 0 for either. */
  family: number;
  keyPrefix: string;
  connectionName: string | undefined;
}

export const REDIS_PORT = 6379;
const SENTINEL_PORT = 26_379;
const USED = 'db username password port family tls keyPrefix connectionName name sentinelUsername sentinelPassword';
/** These tune ioredis for the program that shares the URL. Stanchion does its own timing, queueing and retrying. */
const IGNORED = `autoResendUnfulfilledCommands autoResubscribe blockingTimeout clientInfoTag commandTimeout connectTimeout
  disableClientInfo disconnectTimeout dropBufferSupport enableAutoPipelining enableOfflineQueue enableReadyCheck
  enableTLSForSentinelMode failoverDetector keepAlive lazyConnect maintNotifications maxLoadingRetryTime
  maxRetriesPerRequest noDelay offlineQueue protocol readOnly replyMapping sentinelCommandTimeout sentinelMaxConnections
  showFriendlyErrorStack socketTimeout stringNumbers updateSentinels`;
const OPTIONS = new Set(`${USED} ${IGNORED}`.split(/\s+/));

/** The standard parser takes one host, so the list is cut out first. */
const PARTS = /^(?:redis|valkey)(s?)(?:\+(sentinel|cluster))?:\/\/([^/?#]*@)?([^/?#@]+)([/?][^#]*)?#?$/i;
const MALFORMED =
  'must be a URL such as "redis://:password@host:6379/0", with valkey:// if you like, or rediss:// for TLS. Percent-encode the password.';

const parseUrl = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);

function decodes(value: string): boolean {
  try {
    decodeURIComponent(value);
    return true;
  } catch {
    return false;
  }
}

export const formatEndpoint = ({ host, port }: Endpoint): string =>
  `${host.includes(':') ? `[${host}]` : host}:${port}`;

/** Calls `reject` with what is wrong, and never quotes the URL: any part of it may be a piece of a password. */
export function parseStoreUrl(value: string, reject: (problem: string) => never): StoreAddress {
  const [, secure, kind, login = '', hosts, rest = ''] = PARTS.exec(value.trim()) ?? [];
  const urls = hosts?.split(',').map((host) => parseUrl(`redis://${login}${host}${rest}`)) ?? [];
  const [url] = urls;
  if (!url || !urls.every((one) => one?.hostname) || !decodes(value)) return reject(MALFORMED);
  const option = (name: string): string | undefined => url.searchParams.getAll(name).at(-1) || undefined;
  if ([...url.searchParams.keys()].some((name) => !OPTIONS.has(name)))
    reject(`has an option that Stanchion does not know. It uses ${USED.replaceAll(' ', ', ')}.`);
  const checked = (what: string, text: string | undefined, pattern: RegExp, expected: string): string | undefined =>
    text === undefined || pattern.test(text) ? text : reject(`has a ${what} that is not ${expected}.`);

  const isSentinel = kind?.toLowerCase() === 'sentinel';
  const segments = url.pathname.split('/').filter(Boolean).map(decodeURIComponent);
  const name = option('name') ?? (isSentinel ? segments.shift() : undefined);
  if (isSentinel && name === undefined) reject('must name the primary, as in "redis+sentinel://host:26379/mymaster".');
  if (segments.length > 1) reject(MALFORMED);
  const db = Number(checked('database', segments[0] ?? option('db'), /^\d{1,9}$/, 'a number') ?? 0);
  if (kind?.toLowerCase() === 'cluster' && db !== 0) reject('names a database, and a cluster has only 0. Remove it.');
  const usualPort =
    checked('port', option('port'), /^\d{1,5}$/, 'a number') ?? (isSentinel ? SENTINEL_PORT : REDIS_PORT);
  const seeds = urls.map((one) => ({
    host: one!.hostname.replace(/^\[|\]$/g, ''),
    port: Number(one!.port || usualPort),
  }));
  if (seeds.some(({ port }) => port > 65_535)) reject(MALFORMED);
  const tls = checked('tls option', option('tls'), /^(true|false|1|0)$/, 'true or false');

  return {
    seeds,
    sentinel: isSentinel
      ? { name: name!, username: option('sentinelUsername'), password: option('sentinelPassword') }
      : undefined,
    username: decodeURIComponent(url.username) || option('username'),
    password: decodeURIComponent(url.password) || option('password'),
    tls: secure !== '' || tls === 'true' || tls === '1',
    db,
    family: Number(checked('family', option('family'), /^[046]$/, '0, 4 or 6') ?? 0),
    keyPrefix: option('keyPrefix') ?? '',
    connectionName: option('connectionName'),
  };
}

/** The address that `offenders.store` gives, by itself or through a variable. */
export function storeAddress(store: string | { env: string }, env = process.env): StoreAddress {
  const source = typeof store === 'string' ? 'offenders.store' : `${store.env}, which offenders.store names,`;
  const reject = (problem: string): never => {
    throw new StanchionError('ERR_STANCHION_STORE', printable(`${source} ${problem}`));
  };
  const value = typeof store === 'string' ? store : env[store.env];
  return value ? parseStoreUrl(value, reject) : reject('is not set. Set it to a URL such as "redis://host:6379".');
}
