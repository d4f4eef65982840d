// Where each of Node's clients is about to connect, read from its arguments as Node reads them.
import { connectUse, urlUse } from './network-uses.js';
import type { Use } from './use.js';

// oxlint-disable-next-line no-explicit-any
type Options = Record<string, any>;

const isOptions = (value: unknown): value is Options => typeof value === 'object' && value !== null;
const useOf = (options: Options): Use => connectUse(options, options.path);

function connectOptions([first, second]: unknown[]): Options {
  if (isOptions(first)) return first;
  const isPath = typeof first === 'string' && !(Number(first) >= 0);
  return isPath ? { path: first } : { port: first, host: typeof second === 'string' ? second : undefined };
}

export const connectionTo = (args: unknown[]): Use => useOf(connectOptions(Array.isArray(args[0]) ? args[0] : args));

/** `tls.connect` also takes options after a port or a host, and they win. A socket in them is open already. */
function secureConnectionTo(args: unknown[]): Use | undefined {
  const options: Options = { ...connectOptions(args), ...args.slice(1, 3).find(isOptions) };
  return options.socket ? undefined : useOf(options);
}

function requestTo([first, second]: unknown[], defaultPort: number): Use {
  const isUrl =
    typeof first === 'string' || (isOptions(first) && first.href && first.protocol && first.path === undefined);
  const url = isUrl ? new URL(isOptions(first) ? first.href : (first as string)) : undefined;
  const given = url ? { ...(isOptions(first) && first), hostname: url.hostname, port: url.port } : first;
  const options: Options = { ...(given as Options), ...(url && isOptions(second) && second) };
  const { agent } = options;
  // An agent's own options override the request's.
  const { socketPath = options.socketPath, host, port } = (agent?.options ?? {}) as Options;
  const fallback = options.defaultPort || agent?.defaultPort || defaultPort;
  return connectUse(
    { host: host || options.hostname || options.host, port: port || options.port || fallback },
    socketPath,
  );
}

function sessionTo([authority, options]: unknown[]): Use {
  const url = (typeof authority === 'string' ? new URL(authority) : authority) as Options;
  const port = url.port || (url.protocol === 'http:' ? 80 : 443);
  return useOf({ host: url.hostname || url.host, port, ...(isOptions(options) && options) });
}

export const CLIENTS: Record<string, (args: unknown[]) => Use | undefined> = {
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
  fetch: ([input]) => urlUse(input),
};
