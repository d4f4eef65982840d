// Sees each connection and request on its way to the program. This runs for every request, so it allocates little.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ServerHttp2Session } from 'node:http2';
import type { Socket } from 'node:net';
import { whenBuiltinLoads } from '../host/builtins.js';
import { wrap, wrapEmit } from '../host/wrap.js';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { connectionOf, ownConnection } from './connections.js';
import { emitFor } from './emit.js';
import { passesGates } from './gates.js';
import { ownSession } from './http2.js';
import { isListening, noteServer } from './listening.js';
import { answerable, createOwner, endRequest, ownerOf, setOwner } from './owner.js';
import { noteBody } from './ticks.js';
import { noteConnection } from './unanswered.js';

const { getBuiltinModule } = process;

/** Its listeners are in an object that inherits nothing. */
type Request = IncomingMessage & { _events: Record<'data' | 'readable' | 'end', unknown> | undefined };

/** Node takes an HTTP/1 response off its socket once the reply is out. */
function endAtDetach(prototype: ServerResponse): void {
  wrap(
    prototype,
    'detachSocket',
    (detach) =>
      function detachSocket(this: ServerResponse, socket: Socket) {
        // Under Express, reading a property of a request or response is slow, and reading one of its socket is not.
        const oldest = ownerOf(socket)?.connection.current;
        const owner = oldest?.response === this ? oldest : this.req && ownerOf(this.req);
        if (owner?.response === this) endRequest(owner);
        return detach.call(this, socket);
      },
  );
}

/** `reply` is the response, or else the socket of an upgrade. From then on the client has that whole connection. */
function ownRequest(request: IncomingMessage, reply: object, responds: boolean): Owner {
  const stream = request.httpVersionMajor === 2 ? (request as { stream?: object }).stream : undefined;
  let owner = stream && ownerOf(stream);
  if (owner === undefined) {
    const connection = connectionOf(request.socket);
    owner = createOwner(responds ? 'request' : 'connection', connection, request.method!, request.url!);
    if (!responds && request.socket) setOwner(request.socket, owner);
    else if (connection.current === undefined) connection.current = owner;
    else connection.others.push(owner);
    if (responds) noteBody(owner, request);
  }
  owner.request = request;
  if (responds) owner.response = reply as ServerResponse;
  setOwner(request, owner);
  return owner;
}

function emitRequest(emit: AnyFunction, server: object, args: unknown[], responds: boolean): unknown {
  const request = args[1] as IncomingMessage;
  // A `checkContinue` listener may pass its request on as a `request` event.
  const known = ownerOf(request);
  if (known) return emitFor(known, emit, server, args, false);
  const owner = ownRequest(request, args[2] as object, responds);
  return passesGates(owner) ? emitFor(owner, emit, server, args, true) : true;
}

const speaksHttp = (server: object): boolean => 'httpAllowHalfOpen' in server || 'updateSettings' in server;

function emitConnection(emit: AnyFunction, server: object, args: unknown[]): unknown {
  const socket = args[1] as Socket;
  const isHttp = speaksHttp(server);
  // A server may pass its connections on to another, which knows better what they carry.
  const known = ownerOf(socket);
  const owner = known ?? ownConnection(socket, isHttp ? 'HTTP' : 'TCP');
  if (!isHttp) return known || passesGates(owner) ? emitFor(owner, emit, server, args, !known) : true;
  noteConnection(owner.connection);
  // The parser would keep this owner as its context, and every request would pay for replacing it.
  return apply(emit, server, args);
}

/** Other protocols build on net.Server too, and may use the same event names for other things. */
const isRequest = (value: unknown): boolean => typeof (value as IncomingMessage | undefined)?.httpVersion === 'string';
const isSocket = (value: unknown): boolean => typeof (value as Socket | undefined)?.setNoDelay === 'function';

function emitOtherEvent(emit: AnyFunction, server: object, args: unknown[]): unknown {
  const { 0: event, 1: subject } = args;
  if (event === 'listening' || event === 'connection') noteServer(server, true);
  else if (event === 'close') noteServer(server, false);
  else if (event === 'session' && speaksHttp(server)) ownSession(subject as ServerHttp2Session, server);
  if ((event === 'upgrade' || event === 'connect') && isRequest(subject)) return emitRequest(emit, server, args, false);
  if ((event === 'connection' || event === 'secureConnection') && isSocket(subject)) {
    return emitConnection(emit, server, args);
  }
  // These tell of something that one client sent, or failed to send.
  const socket = event === 'clientError' || event === 'tlsClientError' ? args[2] : undefined;
  const owner = isSocket(socket) ? ownerOf(socket as Socket) : undefined;
  return owner ? emitFor(owner, emit, server, args, true) : apply(emit, server, args);
}

const serverEmit = (next: () => AnyFunction): AnyFunction =>
  function emit(this: object, ...args: unknown[]): unknown {
    const event = args[0];
    const responds = event === 'request' || event === 'checkContinue' || event === 'checkExpectation';
    if (!responds || !isRequest(args[1])) return emitOtherEvent(next(), this, args);
    // A server that is handed its connections, as for sticky sessions, never listens.
    if (!isListening()) noteServer(this, true);
    return emitRequest(next(), this, args, true);
  };

/** Node itself listens for the end of every request whose body was left unread. */
let nodeEndListener: unknown;

/**
 * Express gives each request a hidden class of its own, which makes the first use of any property slow. This reads
 * only one that Node has read already.
 */
function reachesProgram(request: Request, event: unknown): boolean {
  if (event === 'data') return request._events?.data !== undefined;
  if (event === 'readable') return request._events?.readable !== undefined;
  if (event === 'error' || event === 'aborted') return true;
  const listener = event === 'end' ? request._events?.end : undefined;
  if (listener === undefined || listener === nodeEndListener) return false;
  if ((listener as AnyFunction).name !== 'clearIncoming') return true;
  nodeEndListener = listener;
  return false;
}

/** The body's events come from the parser, outside the context of the request's handler. */
const messageEmit = (next: () => AnyFunction): AnyFunction =>
  function emit(this: Request, ...args: unknown[]): unknown {
    const owner = reachesProgram(this, args[0]) && ownerOf(this);
    if (!owner) return apply(next(), this, args);
    const isInbound = typeof this.method === 'string';
    // The reply to an outbound call can long outlive the request that made it, and be feeding everyone by then.
    if (!isInbound && !answerable(owner)) return apply(next(), this, args);
    // A body can go on arriving after the reply, and must then still be stopped if its listener fails.
    if (isInbound && args[0] === 'data') owner.request = this;
    return emitFor(owner, next(), this, args, false);
  };

/** A tracer that was preloaded first, such as OpenTelemetry, calls the `emit` that it found, and so never ours. */
function precedeEarlierPatch(prototype: object): void {
  if (Object.hasOwn(prototype, 'emit')) wrapEmit(prototype, serverEmit);
}

export function installServerHooks(): void {
  whenBuiltinLoads<typeof import('node:net')>('net', ({ Server }) => wrapEmit(Server.prototype, serverEmit));
  whenBuiltinLoads<typeof import('node:http')>('http', ({ IncomingMessage, Server, ServerResponse }) => {
    endAtDetach(ServerResponse.prototype);
    wrapEmit(IncomingMessage.prototype, messageEmit);
    precedeEarlierPatch(Server.prototype);
  });
  whenBuiltinLoads<typeof import('node:https')>('https', ({ Server }) => {
    // https shares the class of its requests with http, but does not load that module.
    getBuiltinModule('node:http');
    precedeEarlierPatch(Server.prototype);
  });
  whenBuiltinLoads<typeof import('node:http2')>('http2', ({ Http2ServerRequest }) => {
    wrapEmit(Http2ServerRequest.prototype, messageEmit);
  });
}
