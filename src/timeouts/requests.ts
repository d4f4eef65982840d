import type { IncomingMessage, ServerResponse } from 'node:http';
import { whenBuiltinLoads } from '../host/builtins.js';
import { wrapEmit } from '../host/emitters.js';
import { interrupt } from '../host/interrupt.js';
import type { Owner } from '../kernel/events.js';
import { hiddenField } from '../kernel/hidden-field.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { contain, noteListening } from './containment.js';
import { runFor } from './owner.js';

export { currentOwner, trackRequests } from './owner.js';

/** Sees a request before any of the program's code. It returns true once it has answered the request itself. */
export type RequestGate = (owner: Owner) => boolean;

const gates: RequestGate[] = [];
const ownerOf = hiddenField<Owner>();

export function addRequestGate(gate: RequestGate): void {
  gates.push(gate);
}

/** An error that escaped into Node's HTTP parser would break the connection for the requests that follow. */
function emitFor(owner: Owner, emit: AnyFunction, emitter: object, args: unknown[]): unknown {
  return interrupt().callCatching(
    () => runFor(owner, () => apply(emit, emitter, args)),
    (error) => contain(error, owner),
  );
}

/** After an upgrade, as to a WebSocket, whatever arrives on the socket comes from that one client. */
function ownUpgradedSocket(socket: object, owner: Owner): void {
  if (owner.request.httpVersionMajor > 1) return;
  wrapEmit(socket, (emit, _, args) =>
    args[0] === 'data' ? emitFor(owner, emit, socket, args) : apply(emit, socket, args),
  );
}

function serverEvent(emit: AnyFunction, server: object, args: unknown[]): unknown {
  const event = args[0];
  const responds = event === 'request' || event === 'checkContinue' || event === 'checkExpectation';
  if (event === 'listening') noteListening();
  const request = args[1] as IncomingMessage | undefined;
  // Other protocols build on net.Server too, and may use the same event names.
  if (!(responds || event === 'upgrade' || event === 'connect') || typeof request?.httpVersion !== 'string') {
    return apply(emit, server, args);
  }
  // A `checkContinue` listener may pass its request on as a `request` event.
  let owner = ownerOf.get(request);
  if (!owner) {
    owner = { request, response: responds ? (args[2] as ServerResponse) : undefined };
    ownerOf.set(request, owner);
    for (let index = 0; index < gates.length; index++) if (gates[index]!(owner)) return true;
    if (!responds) ownUpgradedSocket(args[2] as object, owner);
  }
  return emitFor(owner, emit, server, args);
}

/**
 * Express gives each request a hidden class of its own, which makes the first use of any property slow. This reads
 * only one that Node has read already.
 */
function reachesProgram({ _events: events }: { _events?: NodeJS.Dict<unknown> }, event: unknown): boolean {
  if (event === 'data') return events?.data !== undefined;
  if (event === 'readable') return events?.readable !== undefined;
  // Node itself listens for the end of every request whose body was left unread.
  return event === 'end' && events?.end !== undefined && (events.end as AnyFunction).name !== 'clearIncoming';
}

/** The body's events come from the parser, outside the context of the request's handler. */
function requestEvent(emit: AnyFunction, request: object, args: unknown[]): unknown {
  const owner = reachesProgram(request, args[0]) && ownerOf.get(request);
  return owner ? emitFor(owner, emit, request, args) : apply(emit, request, args);
}

export function installRequestHooks(): void {
  whenBuiltinLoads<typeof import('node:net')>('net', ({ Server }) => wrapEmit(Server.prototype, serverEvent));
  whenBuiltinLoads<typeof import('node:http')>('http', ({ IncomingMessage }) => {
    wrapEmit(IncomingMessage.prototype, requestEvent);
  });
  whenBuiltinLoads<typeof import('node:http2')>('http2', ({ Http2ServerRequest }) => {
    wrapEmit(Http2ServerRequest.prototype, requestEvent);
  });
}
