// What the ws package needs beyond its socket's events. Socket.IO and most other WebSocket servers build on it.
import type { Socket } from 'node:net';
import type { Owner } from '../kernel/events.js';
import { hiddenField } from '../kernel/hidden-field.js';
import { type AnyFunction, apply, defineProperty } from '../kernel/primordials.js';
import { runCallback } from './following.js';
import { runUnder } from './owner.js';

const { setImmediate } = globalThis;
const CLOSING = 2;

interface WebSocket {
  readyState?: number;
  emitClose?(): void;
  _extensions?: Record<string, Record<string, AnyFunction | undefined> | undefined>;
}

function webSocketOn(socket: Socket): WebSocket | undefined {
  const key = Object.getOwnPropertySymbols(socket).find(({ description }) => description === 'websocket');
  return key && (Reflect.get(socket, key) as WebSocket | undefined);
}

/**
 * ws compresses for all its clients through one queue, in which the end of one client's job starts the next client's.
 * A job that ends in an exception has given up its place by then, so the queue goes on.
 */
function runJobsFor(owner: Owner, deflate: Record<string, AnyFunction | undefined>, name: string): void {
  const startJob = deflate[name];
  if (typeof startJob !== 'function') return;
  function value(this: unknown, data: unknown, isLast: unknown, done: AnyFunction): unknown {
    const doneForOwner = (...results: unknown[]): unknown => runCallback(owner, done, undefined, results);
    return runUnder(owner, startJob!, this, [data, isLast, doneForOwner]);
  }
  defineProperty(deflate, name, { value, writable: true, configurable: true });
}

const isFollowed = hiddenField<true>();

/** Call it before an upgraded socket's data reaches its listeners. */
export function followWebSocket(socket: Socket, owner: Owner): void {
  if (isFollowed.get(socket)) return;
  isFollowed.set(socket, true);
  const deflate = webSocketOn(socket)?._extensions?.['permessage-deflate'];
  if (deflate) for (const name of ['_compress', '_decompress']) runJobsFor(owner, deflate, name);
}

/**
 * ws closes a WebSocket once its parser has finished, which one that an error cut short never does. The program would
 * get no 'close' event, and the server would keep the client for ever. Call it before destroying the socket.
 */
export function ensureWebSocketCloses(socket: Socket): void {
  const webSocket = webSocketOn(socket);
  function finish(): void {
    if (webSocket?.readyState !== CLOSING) return;
    const { emitClose } = webSocket;
    // A parser that was only slow must not close it a second time.
    webSocket.emitClose = () => {};
    if (emitClose) apply(emitClose, webSocket, []);
  }
  if (webSocket) socket.once('close', () => setImmediate(finish));
}
