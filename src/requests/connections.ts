// Tells accepted connections from shared ones. All that arrives on an accepted connection comes from one client,
// whatever the protocol. A connection that the program opened may carry everyone's calls, as a database client's does.
import type { Socket } from 'node:net';
import { whenBuiltinLoads } from '../host/builtins.js';
import { wrapEmit } from '../host/wrap.js';
import type { Connection, Owner } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { emitFor } from './emit.js';
import { createOwner, inheritedOwner, ownerOf, releaseOwner, runUnder, setOwner } from './owner.js';
import { markTrail } from './trail.js';
import { followWebSocket } from './web-sockets.js';

/** Gives the owner of all that happens on this socket outside a request. */
export function ownConnection(socket: Socket, protocol: 'TCP' | 'HTTP'): Owner {
  // The system forgets the address of a peer that resets. Each HTTP request would have to pay for asking first.
  const address = protocol === 'TCP' ? socket.remoteAddress : undefined;
  const connection: Connection = { socket, address, current: undefined, others: [] };
  const owner = createOwner('connection', connection, protocol, protocol === 'TCP' ? `:${socket.localPort ?? ''}` : '');
  setOwner(socket, owner);
  return owner;
}

/** The program may hand a server any stream as its connection, or a request that came in on none. */
export const connectionOf = (socket: Socket | undefined): Connection =>
  socket
    ? (ownerOf(socket) ?? ownConnection(socket, 'HTTP')).connection
    : { socket, address: undefined, current: undefined, others: [] };

function emitOnAccepted(own: Owner, emit: AnyFunction, socket: Socket, args: unknown[]): unknown {
  const { connection } = own;
  const event = args[0];
  if (event === 'data' && own.request !== undefined) followWebSocket(socket, own);
  // HTTP/1 serves one request at a time, so the socket drains, times out or closes on that one.
  const owner = connection.current ?? own;
  if (event !== 'close') return emitFor(owner, emit, socket, args, false);
  connection.address ??= socket.remoteAddress;
  try {
    return emitFor(owner, emit, socket, args, false);
  } finally {
    releaseOwner(own);
    connection.socket = undefined;
  }
}

/**
 * A database client handles everyone's replies in the context of whoever opened its connection. So events of shared
 * emitters belong to nobody. A promise that they settle still resumes in the context of the request that awaits it.
 */
function emitOnShared(emit: AnyFunction, emitter: object, args: unknown[]): unknown {
  let threw = true;
  try {
    const result = inheritedOwner() ? runUnder(null, emit, emitter, args) : apply(emit, emitter, args);
    threw = false;
    return result;
  } finally {
    if (threw) markTrail().crossedShared = true;
  }
}

const emitByKind = (next: () => AnyFunction): AnyFunction =>
  function emit(this: Socket & { _parent: Socket | null | undefined }, ...args: unknown[]): unknown {
    // A server that starts TLS in mid-conversation wraps the socket that it accepted.
    const own = ownerOf(this) ?? (this._parent && ownerOf(this._parent));
    return own ? emitOnAccepted(own, next(), this, args) : emitOnShared(next(), this, args);
  };

/** Emitters that one request may create and many then share. */
const SHARED_EMITTERS = { net: 'Socket', dgram: 'Socket', child_process: 'ChildProcess', worker_threads: 'Worker' };

export function installConnectionHooks(): void {
  for (const [builtin, name] of Object.entries(SHARED_EMITTERS)) {
    whenBuiltinLoads<Record<string, { prototype: object }>>(builtin, (exports) =>
      wrapEmit(exports[name]!.prototype, emitByKind),
    );
  }
}
