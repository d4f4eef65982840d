// How a call that a rule stopped ends, in the manner of the API that it was made to.
import type { Socket } from 'node:net';
import { types } from 'node:util';
import { type AnyFunction, apply, construct } from '../../kernel/primordials.js';
import { builtinModule as builtin } from '../builtin-module.js';

export interface Call {
  target: AnyFunction;
  /** The function behind `target`, where that is a wrapper. */
  original?: object;
  self: unknown;
  args: unknown[];
  newTarget?: Function | undefined;
  /** What the rules get as their first argument. */
  object: unknown;
  /** Set where a rule's own use of the member would reach the rule again. */
  reentrant?: boolean;
}

const RETURNS_PROMISE =
  /^(?:(?:fs|dns|stream|timers)\.promises\.(?!watch$|glob$|Resolver$|[gs]et(?:Servers|Default|Interval))|net\.promises\.(?:connect|listen)$|fetch$|fs\.openAsBlob$)/;
const TAKES_CALLBACK = /^(?:fs\.(?!watch|unwatch|.*Sync|.*Stream$)|(?:dns|zlib|crypto)\.(?!create|.*Sync$))/;
const OPENS_STREAM = /^fs\.(?:create|File)?(?:Read|Write)Stream$/;
const OPENS_SOCKET = /^(?:net|tls)\.(?:connect|createConnection)$/;
const SENDS_REQUEST = /^https?\.(?:request|get|ClientRequest)$/;
const SENDS_RESPONSE = /^(?:Http2)?ServerResponse\.(?:writeHead|write|end)$/;
const STARTS_PROCESS = /^child_process\.(?:exec|execFile|spawn|fork)$/;

const returnsPromise = (member: string, { target, original = target }: Call): boolean =>
  RETURNS_PROMISE.test(member) || (types.isAsyncFunction(original) && !types.isGeneratorFunction(original));

function lastFunction({ args }: Call): AnyFunction | undefined {
  const last = args.at(-1);
  return typeof last === 'function' ? (last as AnyFunction) : undefined;
}

/** A real fs stream over file operations that do nothing, or that fail with `error`. */
function hollowStream(member: string, { args: [path], self, newTarget, target }: Call, error?: Error): unknown {
  const answer =
    (...results: unknown[]) =>
    (...args: unknown[]): void =>
      process.nextTick(args.at(-1) as AnyFunction, ...results);
  const write = (_fd: number, data: Uint8Array, ...rest: unknown[]): void => answer(null, data.length)(...rest);
  const fs = { open: answer(error ?? null, 0), close: answer(null), read: answer(null, 0), write };
  const args = [typeof path === 'string' ? path : '', { fs }];
  if (newTarget) return construct(target, args, newTarget);
  return apply(member.includes('Read') ? builtin('node:fs').ReadStream : builtin('node:fs').WriteStream, self, args);
}

export function failConnection(socket: Socket, error: Error): Socket {
  // Until it fails it must look like a connection in progress, or a write would raise an error of its own.
  Object.assign(socket, { connecting: true });
  setImmediate(() => socket.destroy(error));
  return socket;
}

const failedSocket = (error: Error): Socket => failConnection(new (builtin('node:net').Socket)(), error);

function failedRequest(member: string, error: Error): unknown {
  const request = new (builtin('node:http').ClientRequest)({ createConnection: () => failedSocket(error) });
  return member.endsWith('.get') ? request.end() : request;
}

function failedSession(error: Error): unknown {
  const session = builtin('node:http2').connect('http://localhost', { createConnection: () => failedSocket(error) });
  // Node takes a socket with no handle for one that is connected.
  const { emit } = session as { emit: AnyFunction };
  return Object.assign(session, { emit: (...args: unknown[]) => args[0] !== 'connect' && apply(emit, session, args) });
}

function failedProcess(call: Call, error: Error): unknown {
  const { PassThrough } = builtin('node:stream');
  const stdio = [new PassThrough(), new PassThrough().end(), new PassThrough().end()];
  const [stdin, stdout, stderr] = stdio;
  const methods = { kill: () => false, send: () => false, disconnect() {}, ref() {}, unref() {} };
  const child = Object.assign(new (builtin('node:events'))(), { stdio, stdin, stdout, stderr }, methods);
  const callback = lastFunction(call);
  if (callback) child.once('error', () => callback(error, '', ''));
  process.nextTick(() => {
    child.emit('error', error);
    child.emit('close', -13, null);
  });
  return child;
}

/** Node calls these from stream callbacks, where a throw would end the process. So the client gets nothing instead. */
function abortResponse({ target, self, args }: Call): unknown {
  (self as { destroy(): void }).destroy();
  try {
    return apply(target, self, args);
  } catch {
    return self;
  }
}

export function failCall(member: string, call: Call, error: Error): unknown {
  if (returnsPromise(member, call)) return Promise.reject(error);
  if (OPENS_STREAM.test(member)) return hollowStream(member, call, error);
  if (OPENS_SOCKET.test(member)) return failedSocket(error);
  if (SENDS_REQUEST.test(member)) return failedRequest(member, error);
  if (SENDS_RESPONSE.test(member)) return abortResponse(call);
  if (STARTS_PROCESS.test(member)) return failedProcess(call, error);
  if (member === 'http2.connect') return failedSession(error);
  if (member === 'fs.existsSync') return false;
  const callback = TAKES_CALLBACK.test(member) ? lastFunction(call) : undefined;
  if (!callback) throw error;
  return process.nextTick(callback, member === 'fs.exists' ? false : error);
}

/** Callers loop until every byte is written, so a skipped write must count them all. */
function bytesOffered(member: string, [, data, offset, length]: unknown[]): number | undefined {
  if (/^fs\.writev(?:Sync)?$/.test(member))
    return (data as Uint8Array[]).reduce((sum, part) => sum + part.byteLength, 0);
  if (!/^fs\.write(?:Sync)?$/.test(member)) return undefined;
  if (typeof data === 'string') return Buffer.byteLength(data);
  const range = (typeof offset === 'object' && offset ? offset : { offset, length }) as Record<string, unknown>;
  if (typeof range.length === 'number') return range.length;
  return (data as Uint8Array).byteLength - (typeof range.offset === 'number' ? range.offset : 0);
}

export function skipCall(member: string, call: Call): unknown {
  if (returnsPromise(member, call)) return Promise.resolve();
  if (OPENS_STREAM.test(member)) return hollowStream(member, call);
  const bytes = bytesOffered(member, call.args);
  const callback = TAKES_CALLBACK.test(member) ? lastFunction(call) : undefined;
  if (!callback) return bytes;
  return process.nextTick(callback, null, ...(bytes === undefined ? [] : [bytes, call.args[1]]));
}
