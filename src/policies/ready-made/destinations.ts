// Where each of Node's clients is about to connect, read from its arguments as Node reads them.
import path from 'node:path';
import { canonicalHost, parseAddressRule } from '../../io/address.js';
import { namesHost } from '../../io/address-matcher.js';
import { isInside, realPath } from '../../host/paths.js';
import { invalidPolicy } from '../policy.js';
import { checkList } from './options.js';

export interface Destination {
  /** As the log shows it: `host:port` or `unix:/path`. */
  resource: string;
  /** Canonical. Absent for a Unix socket, and for a host that has no such spelling. */
  host?: string | undefined;
  port?: number;
}

// oxlint-disable-next-line no-explicit-any
type Options = Record<string, any>;

const isOptions = (value: unknown): value is Options => typeof value === 'object' && value !== null;
const socketAt = (file: unknown): Destination => ({ resource: `unix:${realPath(path.resolve(String(file)))}` });

function at(name: unknown, port: unknown): Destination {
  const host = canonicalHost(String(name || 'localhost'));
  return { resource: `${host ?? String(name)}:${Number(port)}`, host, port: Number(port) };
}

function connectOptions([first, second]: unknown[]): Options {
  if (isOptions(first)) return first;
  const isPath = typeof first === 'string' && !(Number(first) >= 0);
  return isPath ? { path: first } : { port: first, host: typeof second === 'string' ? second : undefined };
}

export function connectionTo(args: unknown[]): Destination {
  return addressIn(connectOptions(Array.isArray(args[0]) ? (args[0] as unknown[]) : args));
}

/** `tls.connect` also takes options after a port or a host, and they win. A socket in them is open already. */
export function secureConnectionTo(args: unknown[]): Destination | undefined {
  const options: Options = { ...connectOptions(args), ...args.slice(1, 3).find(isOptions) };
  return options.socket ? undefined : addressIn(options);
}

const addressIn = ({ path: file, host, port }: Options): Destination => (file ? socketAt(file) : at(host, port));

export function requestTo([first, second]: unknown[], defaultPort: number): Destination {
  const isUrl =
    typeof first === 'string' || (isOptions(first) && first.href && first.protocol && first.path === undefined);
  const url = isUrl ? new URL(isOptions(first) ? first.href : (first as string)) : undefined;
  const given = url ? { ...(isOptions(first) && first), hostname: url.hostname, port: url.port } : first;
  const options: Options = { ...(given as Options), ...(url && isOptions(second) && second) };
  const { agent } = options;
  // An agent's own options override the request's.
  const { socketPath = options.socketPath, host, port } = (agent?.options ?? {}) as Options;
  if (socketPath) return socketAt(socketPath);
  const fallback = options.defaultPort || agent?.defaultPort || defaultPort;
  return at(host || options.hostname || options.host, port || options.port || fallback);
}

export function sessionTo([authority, options]: unknown[]): Destination {
  const url = (typeof authority === 'string' ? new URL(authority) : authority) as Options;
  const port = url.port || (url.protocol === 'http:' ? 80 : 443);
  return addressIn({ host: url.hostname || url.host, port, ...(isOptions(options) && options) });
}

/** Undefined for a URL that needs no network, or that `fetch` will refuse. */
export function urlTo(input: unknown): Destination | undefined {
  const text = String((input as Request | null | undefined)?.url ?? input);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^(?:http|ws)s?:$/.test(url.protocol)) return undefined;
  return at(url.hostname, url.port || (url.protocol.endsWith('s:') ? 443 : 80));
}

/** Undefined for a send on a socket that was checked when it connected. */
export function datagramTo(
  method: string,
  args: unknown[],
  socket: { type: string; remoteAddress(): unknown },
): Destination | undefined {
  const to = (port: unknown, host: unknown): Destination =>
    at(host && typeof host === 'string' ? host : socket.type === 'udp6' ? '::1' : '127.0.0.1', port);
  if (method === 'connect') return to(args[0], args[1]);
  try {
    socket.remoteAddress();
    return undefined;
  } catch {
    const hasRange = args[4] || (args[3] && typeof args[3] !== 'function');
    return hasRange ? to(args[3], args[4]) : to(args[1], args[2]);
  }
}

export function allowList(entries: readonly string[]): (destination: Destination) => boolean {
  checkList('The argument of hostAllowList()', entries, 'api.example.com:443');
  const isSocket = (entry: string): boolean => entry.startsWith('unix:');
  const sockets = entries.filter(isSocket).map((entry) => socketAt(entry.slice(5)).resource);
  const rules = entries
    .filter((entry) => !isSocket(entry))
    .map((entry) => {
      const rule = parseAddressRule(entry);
      if (rule?.scope === 'any') return rule;
      const forms = 'example.com, example.com:443, *.example.com, 10.0.0.0/8 or unix:/run/app.sock';
      throw invalidPolicy(`hostAllowList() cannot read "${entry}". Write it like ${forms}.`);
    });
  return ({ resource, host, port }) =>
    host === undefined
      ? port === undefined && sockets.some((socket) => isInside(resource, socket))
      : rules.some((rule) => (rule.port ?? port) === port && namesHost(rule, host));
}
