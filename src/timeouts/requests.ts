// Sees each HTTP request on its way to the program. This runs for every request, so it allocates next to nothing.
import type { EventEmitter } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { whenBuiltinLoads } from '../host/builtins.js';
import { replaceEmit, wrapEmit } from '../host/emitters.js';
import { interrupt } from '../host/interrupt.js';
import type { Owner } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { contain } from './containment.js';
import { installListeningHooks, isListening, noteServer } from './listening.js';
import { type TrackedOwner, createOwner, installOwnership, ownerOf, releaseOwner, runFor } from './owner.js';

export { currentOwner, trackRequests } from './owner.js';

/** Sees a request before any of the program's code. It returns true once it has answered the request itself. */
export type RequestGate = (owner: Owner) => boolean;

const { getBuiltinModule } = process;
const gates: RequestGate[] = [];

export function addRequestGate(gate: RequestGate): void {
  gates.push(gate);
}

/** Its listeners are in an object that inherits nothing. */
type Request = IncomingMessage & { _events: Record<'data' | 'readable' | 'end', unknown> | undefined };

/**
 * Only native code can let an error pass and keep the source line that Node prints above a crash. That costs a
 * small request 3%, so a server that has proved itself does without the line.
 */
let nativeCatchesLeft = 1000;

function emitCatchingNatively(owner: TrackedOwner, emit: AnyFunction, emitter: object, args: unknown[]): unknown {
  nativeCatchesLeft--;
  return interrupt().callCatching(
    () => runFor(owner, emit, emitter, args),
    (error) => contain(error, owner),
  );
}

/** An error that escaped into Node's HTTP parser would break the connection for the requests that follow. */
function emitFor(owner: TrackedOwner, emit: AnyFunction, emitter: object, args: unknown[]): unknown {
  if (nativeCatchesLeft > 0) return emitCatchingNatively(owner, emit, emitter, args);
  try {
    return runFor(owner, emit, emitter, args);
  } catch (error) {
    if (contain(error, owner)) return true;
    throw error; // node-do-not-add-exception-line
  }
}

/** After an upgrade, as to a WebSocket, whatever arrives on the socket comes from that one client. */
function ownUpgradedSocket(socket: object, owner: TrackedOwner): void {
  if (owner.request.httpVersionMajor > 1) return;
  wrapEmit(socket, (emit, _, args) =>
    args[0] === 'data' ? emitFor(owner, emit, socket, args) : apply(emit, socket, args),
  );
}

function releaseAtClose(request: IncomingMessage & { stream?: EventEmitter }): void {
  request.stream?.once('close', () => releaseOwner(ownerOf(request)));
}

/** Under Express, reading a property of a request or response is slow, and reading one of its socket is not. */
const LATEST = Symbol('stanchion.latest');
type Connection = Socket & { [LATEST]?: TrackedOwner | undefined };

/** Node takes an HTTP/1 response off its socket once the reply is out. */
function releaseAtDetach(prototype: ServerResponse): void {
  const { detachSocket: detach } = prototype;
  prototype.detachSocket = function detachSocket(this: ServerResponse, socket: Connection) {
    const latest = socket[LATEST]!;
    const isLatest = latest?.response === this;
    if (isLatest) socket[LATEST] = undefined;
    releaseOwner(isLatest ? latest : ownerOf(this.req));
    return detach.call(this, socket);
  };
}

/** Nothing if a gate has answered. `reply` is the response, or else the socket. */
function admit(request: Request, reply: object, responds: boolean): TrackedOwner | undefined {
  // A `checkContinue` listener may pass its request on as a `request` event.
  const known = ownerOf(request);
  if (known?.request === request) return known;
  const owner = createOwner(request, responds ? (reply as ServerResponse) : undefined);
  if (request.httpVersionMajor === 2) releaseAtClose(request);
  else if (responds && request.socket) (request.socket as Connection)[LATEST] = owner;
  for (let index = 0; index < gates.length; index++) if (gates[index]!(owner)) return undefined;
  if (!responds) ownUpgradedSocket(reply, owner);
  return owner;
}

const serverEmit = (next: () => AnyFunction): AnyFunction =>
  function emit(this: object, ...args: unknown[]): unknown {
    const event = args[0];
    const responds = event === 'request' || event === 'checkContinue' || event === 'checkExpectation';
    // A server that is handed its connections, as for sticky sessions, never listens.
    if (event === 'listening' || event === 'connection' || (responds && !isListening())) noteServer(this, true);
    else if (event === 'close') noteServer(this, false);
    const request = args[1] as IncomingMessage | undefined;
    // Other protocols build on net.Server too, and may use the same event names.
    if (!(responds || event === 'upgrade' || event === 'connect') || typeof request?.httpVersion !== 'string') {
      return apply(next(), this, args);
    }
    const owner = admit(request as Request, args[2] as object, responds);
    return owner ? emitFor(owner, next(), this, args) : true;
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
  const listener = event === 'end' ? request._events?.end : undefined;
  if (listener === undefined || listener === nodeEndListener) return false;
  if ((listener as AnyFunction).name !== 'clearIncoming') return true;
  nodeEndListener = listener;
  return false;
}

/** The body's events come from the parser, outside the context of the request's handler. */
const requestEmit = (next: () => AnyFunction): AnyFunction =>
  function emit(this: Request, ...args: unknown[]): unknown {
    const owner = reachesProgram(this, args[0]) && ownerOf(this);
    return owner ? emitFor(owner, next(), this, args) : apply(next(), this, args);
  };

/** A tracer that was preloaded first, such as OpenTelemetry, calls the `emit` that it found, and so never ours. */
function precedeEarlierPatch(prototype: object): void {
  if (Object.hasOwn(prototype, 'emit')) replaceEmit(prototype, serverEmit);
}

export function installRequestHooks(): void {
  installOwnership();
  installListeningHooks();
  whenBuiltinLoads<typeof import('node:net')>('net', ({ Server }) => replaceEmit(Server.prototype, serverEmit));
  whenBuiltinLoads<typeof import('node:http')>('http', ({ IncomingMessage, Server, ServerResponse }) => {
    releaseAtDetach(ServerResponse.prototype);
    replaceEmit(IncomingMessage.prototype, requestEmit);
    precedeEarlierPatch(Server.prototype);
  });
  whenBuiltinLoads<typeof import('node:https')>('https', ({ Server }) => {
    // https shares the class of its requests with http, but does not load that module.
    getBuiltinModule('node:http');
    precedeEarlierPatch(Server.prototype);
  });
  whenBuiltinLoads<typeof import('node:http2')>('http2', ({ Http2ServerRequest }) => {
    replaceEmit(Http2ServerRequest.prototype, requestEmit);
  });
}
