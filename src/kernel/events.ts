import { channel } from 'node:diagnostics_channel';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ServerHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import type { WarningCode } from './codes.js';

/** A connection that a server has accepted. */
export interface Connection {
  /** Absent once it has closed. */
  socket: Socket | undefined;
  /** The client's, where it had to be noted before the socket forgot it. */
  address: string | undefined;
  /** The HTTP/1 request whose turn it is to reply. */
  current: Owner | undefined;
  /** The other requests whose reply is not out yet, oldest first: those pipelined behind it, or all of HTTP/2's. */
  readonly others: Owner[];
}

/** On whose behalf code runs: one request, or a whole connection such as a WebSocket. src/requests makes these. */
export interface Owner {
  readonly kind: 'request' | 'connection';
  readonly serial: number;
  readonly connection: Connection;
  /** As they arrived, before any router rewrote them. A plain TCP connection has `TCP` and `:port`. */
  readonly method: string;
  readonly url: string;
  /** Those of these three that the program has been given, until the owner ends. */
  request: IncomingMessage | undefined;
  response: ServerResponse | undefined;
  stream: ServerHttp2Stream | undefined;
  /** When the reply was out or the connection closed, by the wall clock and in turns of the loop. 0 until then. */
  endedAt: number;
  endedInTurn: number;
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

export function describeOwner({ method, url, connection }: Owner): NonNullable<StanchionEvent['request']> {
  const path = String(url)
    .replace(/[?#].*/s, '')
    .replace(/^\w+:\/\/[^/]*/, '');
  return { method, path: path.slice(0, 200), address: connection.address ?? connection.socket?.remoteAddress };
}

type Fields = { message: string; [field: string]: unknown };
type FieldsOf<Type> = Fields & (Type extends 'warning' ? { code: WarningCode } : unknown);

/** Tells every subscriber, and the diagnostics channel `stanchion:<type>`. They can read `error`, and no log holds it. */
export function publish<Type extends string>(type: Type, fields: FieldsOf<Type>, owner?: Owner, error?: unknown): void {
  const event: StanchionEvent = { v: 1, time: new Date().toISOString(), type, ...fields };
  if (owner) event.request = describeOwner(owner);
  if (error !== undefined) Object.defineProperty(event, 'error', { value: error });
  for (const listener of listeners) listener(event, owner);
  channel(`stanchion:${type}`).publish(event);
}

const warned = new Set<string>();

/** Says, once for each code, that a protection is missing or weakened. */
export function warn(code: WarningCode, message: string): void {
  if (warned.has(code)) return;
  warned.add(code);
  if (!hasSubscribers()) process.emitWarning(message, { code });
  publish('warning', { code, message });
}
