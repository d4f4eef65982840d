// What a connection, a datagram or a listener needs, given the address that Node is handed.
import { realPath } from '../host/paths.js';
import { canonicalHost } from './address.js';
import type { Use } from './use.js';

const MOST_REMEMBERED = 1024;
const spellings = new Map<string, string | undefined>();

export function hostOf(host: string): string | undefined {
  if (!spellings.has(host)) {
    if (spellings.size >= MOST_REMEMBERED) spellings.clear();
    spellings.set(host, canonicalHost(host));
  }
  return spellings.get(host);
}

/** A port that is no number counts as 0: Node either rejects it or, as in `listen(callback)`, chooses one. */
export function addressUse(kind: 'connect' | 'listen' | 'resolved', host: string, port: unknown): Use {
  const canonical = hostOf(host);
  return {
    permission: 'net',
    kind: canonical === undefined ? 'anything' : kind,
    resource: `${canonical ?? host}:${Number(port) || 0}`,
  };
}

export function socketFileUse(file: string): Use {
  // An abstract socket has no path, so no entry can name it.
  if (file.includes('\0')) return { permission: 'net', kind: 'anything', resource: file.replaceAll('\0', '@') };
  return { permission: 'net', kind: 'socket-file', resource: realPath(file) };
}

export function connectUse({ host, port }: Record<string, unknown>, socketFile: unknown): Use {
  return socketFile ? socketFileUse(String(socketFile)) : addressUse('connect', String(host || 'localhost'), port);
}

/** Undefined for a URL that needs no network, or that `fetch` will refuse. */
export function urlUse(input: unknown): Use | undefined {
  const text = String((input as Request | null | undefined)?.url ?? input);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^(?:http|ws)s?:$/.test(url.protocol)) return undefined;
  return addressUse('connect', url.hostname, url.port || (url.protocol.endsWith('s:') ? 443 : 80));
}

export const textOr = (value: unknown, fallback: string): string =>
  typeof value === 'string' && value !== '' ? value : fallback;

export interface DatagramSocket {
  type: string;
  remoteAddress(): unknown;
}

export const datagramConnectUse = ({ type }: DatagramSocket, [port, host]: unknown[]): Use =>
  addressUse('connect', textOr(host, type === 'udp6' ? '::1' : '127.0.0.1'), port);

export function datagramSendUse(socket: DatagramSocket, args: unknown[]): Use | undefined {
  try {
    // A connected socket was checked when it connected.
    return void socket.remoteAddress();
  } catch {
    const hasRange = args[4] || (args[3] && typeof args[3] !== 'function');
    return datagramConnectUse(socket, args.slice(hasRange ? 3 : 1));
  }
}
