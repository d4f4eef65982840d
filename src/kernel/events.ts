import { channel } from 'node:diagnostics_channel';
import type { IncomingMessage, ServerResponse } from 'node:http';

/** The HTTP exchange on whose behalf code runs. An upgrade or CONNECT request has no response. */
export interface Owner {
  request: IncomingMessage;
  response: ServerResponse | undefined;
}

/** One line of the event log. Features add their own fields; none may hold a secret, a body or a query string. */
export interface StanchionEvent {
  v: 1;
  time: string;
  type: string;
  /** One readable sentence. */
  message: string;
  package?: string;
  request?: { method: string; path: string; address?: string };
  [field: string]: unknown;
}

type Listener = (event: StanchionEvent, owner: Owner | undefined) => void;
const listeners: Listener[] = [];

export function subscribe(listener: Listener): void {
  listeners.push(listener);
}

/** False when no log is kept, as when Stanchion is used only as a library. */
export const hasSubscribers = (): boolean => listeners.length > 0;

function describe({ request }: Owner): NonNullable<StanchionEvent['request']> {
  // Routers trim `url` as they descend, and keep the whole in `originalUrl`.
  const url = (request as { originalUrl?: unknown }).originalUrl ?? request.url;
  const path = String(url)
    .replace(/[?#].*/s, '')
    .replace(/^\w+:\/\/[^/]*/, '');
  return { method: request.method ?? '', path: path.slice(0, 200), address: request.socket?.remoteAddress };
}

/** Tells every subscriber, and the diagnostics channel `stanchion:<type>`. */
export function publish(type: string, fields: { message: string; [field: string]: unknown }, owner?: Owner): void {
  const event: StanchionEvent = { v: 1, time: new Date().toISOString(), type, ...fields };
  if (owner) event.request = describe(owner);
  for (const listener of listeners) listener(event, owner);
  channel(`stanchion:${type}`).publish(event);
}

const warned = new Set<string>();

/** Says, once for each code, that a protection is missing or weakened. */
export function warn(code: `STANCHION_${string}`, message: string): void {
  if (warned.has(code)) return;
  warned.add(code);
  if (!hasSubscribers()) process.emitWarning(message, { code });
  publish('warning', { code, message });
}
